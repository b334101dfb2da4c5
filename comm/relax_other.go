//go:build !amd64 || purego

package comm

// relax is where a spin loop would tell the CPU what it is.
func relax() {}
