package report

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/gohpl/gohpl/internal/linpack"
)

// withHosts returns a record whose last host is slow.
func withHosts(names ...string) *linpack.Record {
	r := sample(linpack.Passed)
	for _, name := range names {
		r.Hosts = append(r.Hosts, linpack.Host{
			Name: name, Ranks: 2, Threads: 8, Cores: 8, UpdateGflops: 400, WaitSeconds: 3.5,
			Governor: "performance", Interface: "eth0", LinkMbps: 2500,
		})
	}
	slow := &r.Hosts[len(names)-1]
	slow.UpdateGflops, slow.WaitSeconds, slow.Cores, slow.Governor = 210, 0.1, 4, "powersave"
	r.SlowHosts = []string{slow.Name}
	r.Phases = linpack.Phases{Update: 8, Panel: 1, Waiting: 1}
	r.Energy = &linpack.Energy{Joules: 1234.5, GflopsPerWatt: 2.5, Domains: []string{"package-0"}}
	return r
}

func TestTables(t *testing.T) {
	var b strings.Builder
	var ranking Ranking
	for i, status := range standing {
		r := sample(status)
		r.Gflops += float64(i) // the failure is the fastest
		ranking.Add(r)
	}
	check(t, ranking.Write(&b))
	check(t, Hosts(&b, withHosts("node1", "node2", "node3")))
	golden(t, "tables.txt", b.String())
}

func TestLongTablesAreCut(t *testing.T) {
	var b strings.Builder
	var ranking Ranking
	var names []string
	for i := range 500 {
		r := sample(linpack.Passed)
		r.Gflops = float64(i * 7 % 500)
		if ranking.Add(r); i == 0 && (ranking.Write(&b) != nil || b.Len() > 0) {
			t.Error("a single test was ranked")
		}
		names = append(names, fmt.Sprint("node", i))
	}
	check(t, ranking.Write(&b))
	check(t, Hosts(&b, withHosts(names...)))
	for want, present := range map[string]bool{
		"best 20 of 500": true, "499.0": true, "480.0": true, "479.0": false,
		"slowest 32 of 500": true, "| node499": true, "node31 ": false,
	} {
		if strings.Contains(b.String(), want) != present {
			t.Errorf("%q should be present: %v, in:\n%s", want, present, &b)
		}
	}
}

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{Bytes(1023), "1023 B"}, {Bytes(3 << 29), "1.5 GiB"}, {Bytes(1<<20 - 1), "1.0 MiB"}, {Bytes(math.MaxInt64), "8.0 EiB"},
		{Number(0), "0"}, {Number(38.148), "38.15"}, {Number(1234567.8), "1234568"}, {Number(0.01752), "0.01752"},
		{Number(1.5e-6), "1.50e-06"}, {Number(math.Inf(1)), "+Inf"},
		{Duration(254 * time.Millisecond), "0.25s"}, {Duration(3723400 * time.Millisecond), "1h2m3s"},
		{Count(1, "test"), "1 test"}, {Count(0, "test"), "0 tests"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestProgress(t *testing.T) {
	var b strings.Builder
	expect := func(want string) {
		t.Helper()
		if b.String() != want {
			t.Errorf("got  %q\nwant %q", &b, want)
		}
		b.Reset()
	}
	at := linpack.Progress{Done: 0.25, Left: 90 * time.Second, Gflops: 150, Projected: 140, SlowestHost: "n2"}
	p := NewProgress(&b)
	p.now = func() time.Time { return sample(linpack.Passed).Start }
	p.Show("N=9", at)
	p.Clear()
	expect("2026-12-05T10:55:14+01:00 N=9: 25.0% done, 150.0 Gflops now, 1m30s left, projected score 140.0 Gflops, slowest host n2\n")

	p.columns = func() int { return 80 }
	p.Show("N=9", at)
	expect("\rN=9 [#####...............] 25.0%, 150.0 Gflops, 1m30s left, slowest host n2")
	p.columns = func() int { return 21 }
	p.Show("N=9", at)
	expect("\r 25.0%, 150.0 Gflops")
	p.Clear()
	p.Clear()
	expect("\r" + strings.Repeat(" ", 20) + "\r")
}
