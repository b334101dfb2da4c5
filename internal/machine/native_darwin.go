package machine

import "golang.org/x/sys/unix"

// sysctl returns a 32-bit figure, or 0 if this Mac lacks it.
func sysctl(name string) int {
	n, _ := unix.SysctlUint32(name)
	return int(n)
}

// nativeTopology numbers the CPUs in order. macOS pins no thread, so only the
// counts matter.
func nativeTopology() Topology {
	cores, small := sysctl("hw.physicalcpu"), sysctl("hw.perflevel1.physicalcpu")
	threads := max(sysctl("hw.logicalcpu")/max(cores, 1), 1)
	t := Topology{Cores: make([]Core, cores)}
	for i := range t.Cores {
		t.Cores[i].Small = i >= cores-small
		for j := range threads {
			t.Cores[i].CPUs = append(t.Cores[i].CPUs, i*threads+j)
		}
	}
	return t
}

func nativeRAM() RAM {
	total, _ := unix.SysctlUint64("hw.memsize")
	percentFree := sysctl("kern.memorystatus_level")
	return RAM{Total: int64(total), Usable: int64(total) / 100 * int64(percentFree)}
}

// nativeCoresPerL2 is above 1 on Apple silicon, where a cluster shares its L2.
func nativeCoresPerL2() int {
	threads := max(sysctl("hw.logicalcpu")/max(sysctl("hw.physicalcpu"), 1), 1)
	return max(sysctl("hw.perflevel0.cpusperl2")/threads, 1)
}
