package linkbench

import (
	"context"
	"encoding/json"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gohpl/gohpl/comm"
)

const (
	// everyPairLimit is the most hosts whose every link is measured. Beyond
	// it each host meets about this many others.
	everyPairLimit = 16
	// A link is slow with under this share of the typical bandwidth, which
	// catches a card that came up at half speed,
	slowBandwidth = 0.6
	// or with over this multiple of the typical latency, which allows for a
	// few more switches on the way.
	slowLatency = 3
)

var surveySizes = []int{8, 1 << 20, 4 << 20}

// HostLink is the link between two hosts.
type HostLink struct {
	From string `json:"from"`
	To   string `json:"to"`
	Link
	Slow bool `json:"slow"` // clearly worse than the typical link
}

// Report is the outcome of a survey. It is empty for a job on one host.
type Report struct {
	Links []HostLink `json:"links"`
	// Latency and Bandwidth are those of the typical link: the median, or with
	// up to four hosts the best, because one bad host then spoils half the
	// links or more.
	Latency   float64 `json:"latency_seconds"`
	Bandwidth float64 `json:"bytes_per_second"`
	// SlowHosts are those with several links, all of them slow. The fault is
	// probably their card or cable.
	SlowHosts []string `json:"slow_hosts,omitempty"`
}

// Survey measures the links between hosts, and marks the slow ones. Every rank
// of c calls it with the name of its host, and gets the report.
//
// The first rank of each host plays. Hosts meet in rounds, in each of which a
// host has at most one partner, so the time does not grow beyond 16 hosts. With
// the zero Options a round takes about 0.15 s.
func Survey(ctx context.Context, c *comm.Comm, host string, opts Options) (Report, error) {
	if len(opts.Sizes) == 0 {
		opts.Sizes = surveySizes
	}
	p, err := newPlayer(ctx, c, opts)
	if err != nil {
		return Report{}, err
	}
	names, err := comm.Allgather(ctx, c, []byte(host))
	if err != nil {
		return Report{}, err
	}
	var players []int // the first rank of each host
	seen := map[string]bool{}
	for rank, name := range names {
		if !seen[string(name)] {
			seen[string(name)] = true
			players = append(players, rank)
		}
	}

	var served []HostLink
	for _, round := range schedule(len(players)) {
		if err := p.c.Barrier(ctx); err != nil {
			return Report{}, err
		}
		for _, match := range round {
			switch a, b := players[match[0]], players[match[1]]; c.Rank() {
			case a:
				var seconds []float64
				if seconds, err = p.serve(ctx, b); err == nil {
					served = append(served, HostLink{From: host, To: string(names[b]), Link: p.link(seconds)})
				}
			case b:
				err = p.answer(ctx, a)
			}
			if err != nil {
				return Report{}, err
			}
		}
	}
	links, err := gatherLinks(ctx, c, served)
	if err != nil {
		return Report{}, err
	}
	return judge(links, len(players)), nil
}

func gatherLinks(ctx context.Context, c *comm.Comm, own []HostLink) ([]HostLink, error) {
	text, err := json.Marshal(own)
	if err != nil {
		return nil, err
	}
	texts, err := comm.Allgather(ctx, c, text)
	if err != nil {
		return nil, err
	}
	var all []HostLink
	for _, text := range texts {
		var links []HostLink
		if err := json.Unmarshal(text, &links); err != nil {
			return nil, err
		}
		all = append(all, links...)
	}
	return all, nil
}

// schedule returns rounds of matches between hosts, each match lower host first.
//
// It is a round-robin tournament by the circle method: in round r, hosts i and j
// meet if i+j = r modulo an odd number, and the one left over meets the last
// host, if that is not on the circle. A large job plays evenly spaced rounds.
func schedule(hosts int) [][][2]int {
	if hosts < 2 {
		return nil
	}
	circle := hosts - 1 + hosts%2
	rounds := make([][][2]int, min(circle, everyPairLimit-1))
	for k := range rounds {
		r := k * circle / len(rounds)
		for i := range circle {
			j := (r - i + circle) % circle
			if j == i {
				j = circle
			}
			if i < j && j < hosts {
				rounds[k] = append(rounds[k], [2]int{i, j})
			}
		}
	}
	return rounds
}

// judge compares each link with the typical one.
func judge(links []HostLink, hosts int) Report {
	if len(links) == 0 {
		return Report{}
	}
	latencies, bandwidths := make([]float64, len(links)), make([]float64, len(links))
	for i, l := range links {
		latencies[i], bandwidths[i] = l.Latency, l.Bandwidth
	}
	slices.Sort(latencies)
	slices.Sort(bandwidths)
	quantile := 0.5
	if hosts <= 4 {
		quantile = 0
	}
	r := Report{
		Links:     links,
		Latency:   stat.Quantile(quantile, stat.Empirical, latencies, nil),
		Bandwidth: stat.Quantile(1-quantile, stat.Empirical, bandwidths, nil),
	}

	total, slow := map[string]int{}, map[string]int{}
	for i := range links {
		l := &links[i]
		l.Slow = l.Bandwidth < slowBandwidth*r.Bandwidth || l.Latency > slowLatency*r.Latency
		for _, host := range []string{l.From, l.To} {
			total[host]++
			if l.Slow {
				slow[host]++
			}
		}
	}
	for host, count := range slow {
		if count > 1 && count == total[host] {
			r.SlowHosts = append(r.SlowHosts, host)
		}
	}
	slices.Sort(r.SlowHosts)
	return r
}
