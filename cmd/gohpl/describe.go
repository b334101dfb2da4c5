package main

import (
	"errors"
	"flag"
	"strconv"
	"time"

	"github.com/gohpl/gohpl/internal/model"
	"github.com/gohpl/gohpl/internal/tune"
)

// maxHosts is well above any machine's, and keeps the ranks within an HPL.dat's range.
const maxHosts = 500_000

// describeFlags declares the flags that describe a machine that is not here.
// Each one's usage starts with when.
func describeFlags(fs *flag.FlagSet, when string) *model.Description {
	d := &model.Description{}
	intFlag(fs, &d.Hosts, "hosts", maxHosts, when+"plan for a machine of `H` hosts")
	intFlag(fs, &d.Cores, "cores", maxThreads, when+"plan for `C` cores on each host (default: as here)")
	fs.Func("core-gflops", when+"plan for cores that each peak at this `rate` (default: as here)", func(s string) (err error) {
		if d.CoreGflops, err = strconv.ParseFloat(s, 64); err != nil || !(d.CoreGflops >= 1e-3 && d.CoreGflops <= 1e6) {
			return errors.New("want one core's Gflops, such as 48 or 76.8")
		}
		return nil
	})
	fs.Func("latency", when+"the network's one-way `time` for a short message, such as 2us (default 25us)", func(s string) error {
		latency, err := time.ParseDuration(s)
		if d.Network.Latency = latency.Seconds(); err != nil || latency <= 0 {
			return errors.New("want a positive time with its unit, such as 1.5us")
		}
		return nil
	})
	fs.Func("bandwidth", when+"each host's network `rate`, such as 25GB/s or 200Gbit/s (default 10Gbit/s)", func(s string) (err error) {
		d.Network.Bandwidth, err = tune.ParseBandwidth(s)
		return err
	})
	return d
}
