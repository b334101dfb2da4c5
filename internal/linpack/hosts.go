package linpack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// SlowShare is the share of the usual rate below which a host is clearly slow.
// Healthy hosts of one kind differ by a few percent.
const SlowShare = 0.85

// Slow returns the indices of the rates that are clearly below the median.
// Zero stands for a rate that is unknown.
func Slow(rates []float64) []int {
	known := slices.DeleteFunc(slices.Clone(rates), func(rate float64) bool { return rate <= 0 })
	slices.Sort(known)
	var slow []int
	for i, rate := range rates {
		// Of two middle values take the higher, so that the slower of two hosts shows.
		if rate > 0 && rate < SlowShare*known[len(known)/2] {
			slow = append(slow, i)
		}
	}
	return slow
}

// ListHosts names each host once, and only the first few of many.
func ListHosts(names []string) string {
	const most = 8
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// Differences names the hosts whose settings differ from the commonest ones.
func Differences(hosts []HostInfo) []string {
	return slices.Concat(
		outliers(hosts, "clock governor", func(h HostInfo) string { return h.Governor }),
		outliers(hosts, "huge-page mode", func(h HostInfo) string { return h.HugePages }),
	)
}

func outliers(hosts []HostInfo, setting string, of func(HostInfo) string) []string {
	var values []string
	having := map[string][]string{}
	for _, host := range hosts {
		value := cmp.Or(of(host), "unknown")
		if having[value] == nil {
			values = append(values, value)
		}
		having[value] = append(having[value], host.Name)
	}
	slices.SortStableFunc(values, func(a, b string) int { return len(having[b]) - len(having[a]) })
	var remarks []string
	for i := 1; i < len(values); i++ {
		remarks = append(remarks, fmt.Sprintf("the %s is %s on %s, but %s on %s",
			setting, values[i], ListHosts(having[values[i]]), values[0], ListHosts(having[values[0]])))
	}
	return remarks
}
