//go:build !darwin && !windows

package machine

// On Linux, /proc and /sys are the only source.

func nativeTopology() Topology { return Topology{} }
func nativeRAM() RAM           { return RAM{} }
func nativeCoresPerL2() int    { return 1 }
