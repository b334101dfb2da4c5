package machine

import (
	"math/bits"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	alike := func(n int, c Claim) []Claim { return slices.Repeat([]Claim{c}, n) }
	masks := func(lists ...string) []Claim {
		var claims []Claim
		for _, list := range lists {
			claims = append(claims, Claim{CPUs: parseCPUList(list)})
		}
		return claims
	}
	big, all := server().system().Topology(), upTo(256)
	hybrid := laptop().system().Topology()
	for _, c := range []struct {
		name     string
		topology Topology
		claims   []Claim
		want     string // each rank's CPUs
		warning  string
	}{
		{"one rank, one thread a core", big, masks("0-255"), "0-127", ""},
		{"a rank a node", big, alike(4, Claim{CPUs: all}), "0-31 32-63 64-95 96-127", ""},
		{"uneven", big, alike(3, Claim{CPUs: all}), "0-42 43-85 86-127", "unequal cores (from 42 to 43)"},
		{"bound to alternate sockets", big, masks("0-63,128-191", "64-127,192-255", "0-63,128-191", "64-127,192-255"),
			"0-31 64-95 32-63 96-127", ""},
		{"bound to cores", big, masks("0,128", "1,129"), "0 1", "leaves 126 cores of 128 idle"},
		{"only the second threads", big, masks("128-255"), "128-255", ""},
		{"two ranks on one core's threads", big, masks("0", "128", "1-127"), "  1-127", "3 ranks outnumber"},
		{"nested masks", big, masks("0-127", "0-63"), "64-127 0-63", ""},
		{"shared quota", big, alike(2, Claim{all, Quota{"job", 8.5}}), "0-3 4-7", ""},
		{"a quota each", big, []Claim{{all, Quota{"a", 2}}, {all, Quota{"b", 2}}}, "0-1 2-3", ""},
		{"quota under one CPU", big, alike(1, Claim{all, Quota{"job", 0.5}}), "0", ""},
		{"ranks over the quota", big, alike(3, Claim{all, Quota{"job", 2}}), "  ", "outnumber the 2 cores"},
		{"interleaved numbering", interleaved().system().Topology(), masks("0-7", "0-7"), "0,2,4,6 1,3,5,7", ""},
		{"mixed cores shared out", hybrid, masks("0-19", "0-19"), "0,2,4,12-15 6,8,10,16-19", ""},
		{"big against small", hybrid, masks("0-11", "12-17"), "0,2,4,6,8,10 12-17", "big and small"},
		{"a quota takes big cores", board().system().Topology(), alike(1, Claim{upTo(8), Quota{"job", 3}}), "4-6", ""},
		{"CPUs that sysfs lacks", tree{}.system().Topology(), masks("0-3", "0-3"), "0-1 2-3", ""},
		{"256 ranks on 2 cores", flatTopology(upTo(2)), alike(256, Claim{CPUs: upTo(2)}), strings.Repeat(" ", 255), "256 ranks"},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan := c.topology.Split(c.claims)
			var got []string
			for _, cpus := range plan.CPUs {
				got = append(got, FormatCPUs(cpus))
			}
			if got := strings.Join(got, " "); got != c.want {
				t.Errorf("CPUs are %q, want %q", got, c.want)
			}
			warnings := strings.Join(plan.Warnings("node"), "\n")
			if !strings.Contains(warnings, c.warning) || (c.warning == "") != (warnings == "") {
				t.Errorf("warnings are %q, want %q", warnings, c.warning)
			}
		})
	}
}

func TestSplitListsBigCoresFirst(t *testing.T) {
	plan := board().system().Topology().Split([]Claim{{CPUs: upTo(8)}})
	if want := [][]int{{4, 5, 6, 7, 0, 1, 2, 3}}; !reflect.DeepEqual(plan.CPUs, want) {
		t.Errorf("got %v, want %v", plan.CPUs, want)
	}
}

// By Hall's theorem, every rank can have k cores exactly if every set of ranks
// reaches k times its size. That gives the best smallest share independently.
func TestSplitIsFairOnRandomMasks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		cores, ranks := 1+random.IntN(14), 1+random.IntN(5)
		topology := flatTopology(upTo(cores))
		for i := range topology.Cores {
			topology.Cores[i].Small = random.IntN(3) == 0
		}
		claims, masks := make([]Claim, ranks), make([]uint, ranks)
		for r := range claims {
			masks[r] = 1 + random.UintN(1<<cores-1)
			if r > 0 && random.IntN(2) == 0 {
				masks[r] = masks[r-1]
			}
			for cpu := range cores {
				if masks[r]>>cpu&1 == 1 {
					claims[r].CPUs = append(claims[r].CPUs, cpu)
				}
			}
		}
		best, reached := cores, uint(0)
		for set := uint(1); set < 1<<ranks; set++ {
			reached = 0
			for r, mask := range masks {
				reached |= mask * (set >> r & 1)
			}
			best = min(best, bits.OnesCount(reached)/bits.OnesCount(set))
		}

		plan := topology.Split(claims)
		smallest, taken := cores, uint(0)
		for r, cpus := range plan.CPUs {
			smallest = min(smallest, len(cpus))
			for _, cpu := range cpus {
				if taken>>cpu&1 == 1 || masks[r]>>cpu&1 == 0 {
					t.Fatalf("%v: %v overlaps, or leaves a mask", claims, plan.CPUs)
				}
				taken |= 1 << cpu
			}
		}
		if smallest != best || plan.Oversubscribed != (best == 0) || best > 0 && taken != reached ||
			plan.Idle != cores-bits.OnesCount(reached) {
			t.Fatalf("%v: got %+v, but every rank can have %d", claims, plan, best)
		}
	}
}
