package machine

import (
	"fmt"
	"math/bits"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// startCPUs is read before main runs, while no thread can be pinned.
var startCPUs = func() []int {
	mask := unix.NewCPUSet(maxCPUs)
	if err := unix.SchedGetaffinityDynamic(0, mask); err != nil {
		return firstCPUs()
	}
	var cpus []int
	for cpu := range len(mask) * bits.UintSize {
		if mask.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}()

// AllowedCPUs returns the CPU mask that the process started with, ascending.
func AllowedCPUs() []int { return slices.Clone(startCPUs) }

// Pin locks the calling goroutine to its thread, and that thread to one CPU.
// The same goroutine calls unpin to undo both. After an error nothing is
// locked, and unpin does nothing.
func Pin(cpu int) (unpin func(), err error) {
	before, only := unix.NewCPUSet(maxCPUs), unix.NewCPUSet(maxCPUs)
	if cpu >= 0 {
		only.Set(cpu)
	}
	runtime.LockOSThread()
	if err = unix.SchedGetaffinityDynamic(0, before); err == nil {
		err = unix.SchedSetaffinityDynamic(0, only)
	}
	if err != nil {
		runtime.UnlockOSThread()
		return func() {}, fmt.Errorf("cannot pin a thread to CPU %d: %w", cpu, err)
	}
	return func() {
		// A thread that stays pinned stays locked, and ends with its goroutine.
		if unix.SchedSetaffinityDynamic(0, before) == nil {
			runtime.UnlockOSThread()
		}
	}, nil
}

// adviseHugePages may fail, on a kernel without them; small pages then serve.
func adviseHugePages(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) }
