package machine

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOverlappingPinsLeaveNoneBehind(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var unpins []func()
	for range 2 {
		unpin, err := Pin(AllowedCPUs()[0])
		if err != nil {
			t.Fatal(err)
		}
		unpins = append(unpins, unpin)
	}
	for _, unpin := range unpins {
		unpin()
	}
	mask := unix.NewCPUSet(maxCPUs)
	if err := unix.SchedGetaffinityDynamic(0, mask); err != nil || mask.Count() != len(AllowedCPUs()) {
		t.Errorf("the thread may run on %d of %d CPUs (%v)", mask.Count(), len(AllowedCPUs()), err)
	}
}
