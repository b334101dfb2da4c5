//go:build !purego

package comm

// relax tells the CPU that this is a spin loop. That leaves the core to its
// other hardware thread, and makes leaving the loop cheaper.
func relax()
