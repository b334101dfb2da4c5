package machine

import (
	"math"
	"os"
	"slices"
	"testing"
	"unsafe"
)

func TestAllocate(t *testing.T) {
	for _, n := range []int{0, 1, 513, hugePage/8 + 1} {
		m, err := Allocate(n)
		if err != nil {
			t.Fatal(err)
		}
		floats := m.Floats()
		if !slices.Equal(floats, make([]float64, n)) || cap(floats) != n {
			t.Errorf("%d floats: got %d, or some are not zero", n, cap(floats))
		}
		align := os.Getpagesize()
		if n*8 >= hugePage {
			align = hugePage
		}
		if at := uintptr(unsafe.Pointer(unsafe.SliceData(floats))); at%uintptr(align) != 0 {
			t.Errorf("%d floats: at %#x", n, at)
		}
		for i := range floats {
			floats[i] = 1
		}
		for range 2 {
			if err := m.Free(); err != nil || m.Floats() != nil {
				t.Errorf("%d floats: Free gave %v, or kept the block", n, err)
			}
		}
	}
	for _, n := range []int{-1, math.MaxInt / 16, math.MaxInt} {
		if _, err := Allocate(n); err == nil {
			t.Errorf("allocated %d floats", n)
		}
	}
}
