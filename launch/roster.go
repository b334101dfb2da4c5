package launch

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/gohpl/gohpl/comm/tcp"
	"github.com/gohpl/gohpl/internal/machine"
)

// A card is what a process tells all the others about itself.
type card struct {
	Host string
	// Boot tells apart machines that were given the same name.
	Boot      string
	Claim     machine.Claim
	Endpoint  tcp.Endpoint `json:",omitzero"`
	Fabric    string       `json:",omitempty"`
	Transport Transport    `json:",omitempty"`
	Version   string       `json:",omitempty"` // over MPI, which has no handshake
}

func ownCard() card {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // elsewhere the name must do
	return card{Host: hostname(), Boot: fmt.Sprintf("%.8s", boot), Claim: machine.LocalClaim()}
}

// A roster is the job as one rank sees it.
type roster struct {
	cards []card
	hosts []string // by rank
	count int      // of hosts
	cores *hostCores
	local int // this rank's index in cores.ranks
}

func newRoster(cards []card, rank int) roster {
	r := roster{cards: cards, hosts: make([]string, len(cards))}
	boots := map[string][]string{} // by host name
	for i, c := range cards {
		nth := slices.Index(boots[c.Host], c.Boot)
		if nth < 0 {
			nth = len(boots[c.Host])
			boots[c.Host] = append(boots[c.Host], c.Boot)
			r.count++
		}
		if r.hosts[i] = c.Host; nth > 0 {
			r.hosts[i] = fmt.Sprintf("%s#%d", c.Host, nth+1)
		}
	}
	var ranks []int
	var claims []machine.Claim
	for i, host := range r.hosts {
		if host == r.hosts[rank] {
			ranks, claims = append(ranks, i), append(claims, cards[i].Claim)
		}
	}
	r.cores, r.local = splitCores(ranks, claims), slices.Index(ranks, rank)
	return r
}

// rank returns the part of a Rank that the roster decides.
func (r roster) rank() *Rank {
	return &Rank{CPUs: r.cores.plan.CPUs[r.local], Host: r.host(), Hosts: r.hosts, cores: r.cores}
}

func (r roster) host() string { return r.hosts[r.cores.ranks[r.local]] }

// leads reports whether this is the first rank of its host.
func (r roster) leads() bool { return r.local == 0 }

// warnings are about this rank's host, and come from its first rank alone.
func (r roster) warnings() []string {
	if !r.leads() {
		return nil
	}
	return r.cores.plan.Warnings(r.host())
}

// fabricWarning is for a job that uses TCP between hosts that have better.
func (r roster) fabricWarning() []string {
	i := slices.IndexFunc(r.cards, func(c card) bool { return c.Fabric != "" })
	if i < 0 || r.count == 1 {
		return nil
	}
	return []string{fmt.Sprintf("%s has %s, but this job talks over TCP; to use it, run a build made with "+
		"\"CC=mpicc go build -tags mpi\" under that MPI's launcher", r.hosts[i], r.cards[i].Fabric)}
}

// warnAll passes on warnings of the form "host: text". Hosts are mostly alike, so
// each text is given once, with its hosts.
func warnAll(warn func(string), warnings []string) {
	const named = 4
	var texts []string
	hosts := map[string][]string{}
	for _, warning := range warnings {
		host, text, _ := strings.Cut(warning, ": ")
		if hosts[text] == nil {
			texts = append(texts, text)
		}
		hosts[text] = append(hosts[text], host)
	}
	for _, text := range texts {
		list := strings.Join(hosts[text][:min(named, len(hosts[text]))], ", ")
		if others := len(hosts[text]) - named; others > 0 {
			list += fmt.Sprintf(" and %d more", others)
		}
		warn(list + ": " + text)
	}
}

// gatherFunc gives every rank's JSON value to every rank.
type gatherFunc func(ctx context.Context, own json.RawMessage) ([]json.RawMessage, error)

func allgather[T any](ctx context.Context, gather gatherFunc, own T) ([]T, error) {
	text, err := json.Marshal(own)
	if err != nil {
		return nil, err
	}
	texts, err := gather(ctx, text)
	if err != nil {
		return nil, err
	}
	values := make([]T, len(texts))
	for rank, text := range texts {
		if err := json.Unmarshal(text, &values[rank]); err != nil {
			return nil, fmt.Errorf("start-up message of rank %d: %w", rank, err)
		}
	}
	return values, nil
}
