package machine

import (
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestPin(t *testing.T) {
	mask := func() (set unix.CPUSet) {
		if err := unix.SchedGetaffinity(0, &set); err != nil {
			t.Fatal(err)
		}
		return set
	}
	runtime.LockOSThread() // to see the same thread after unpin
	defer runtime.UnlockOSThread()
	allowed, before := AllowedCPUs(), mask()
	cpu := allowed[len(allowed)-1]
	unpin, err := Pin(cpu)
	if err != nil {
		t.Fatal(err)
	}
	if pinned := mask(); pinned.Count() != 1 || !pinned.IsSet(cpu) || !slices.Equal(AllowedCPUs(), allowed) {
		t.Errorf("pinned to %d, the thread has %d CPUs and the process %v", cpu, pinned.Count(), AllowedCPUs())
	}
	unpin()
	for _, cpu := range []int{-1, maxCPUs - 1, maxCPUs} {
		unpin, err := Pin(cpu)
		if err == nil {
			t.Errorf("pinned to CPU %d", cpu)
		}
		unpin()
	}
	if mask() != before {
		t.Error("the mask was not restored")
	}
}
