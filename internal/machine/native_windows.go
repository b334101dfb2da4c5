package machine

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"golang.org/x/sys/windows"
)

var kernel32 = windows.NewLazySystemDLL("kernel32.dll")

// Offsets in a SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX that describes a core.
const (
	coreSizeAt  = 4
	coreClassAt = 9  // higher is faster
	coreMaskAt  = 32 // its hardware threads
	coreMinSize = 40
)

// nativeTopology numbers the CPUs in order. No thread is pinned on Windows, so
// only the counts matter.
func nativeTopology() Topology {
	const relationProcessorCore = 0
	buf := make([]byte, 64*maxCPUs)
	size := uint32(len(buf))
	ok, _, _ := kernel32.NewProc("GetLogicalProcessorInformationEx").Call(
		relationProcessorCore, uintptr(unsafe.Pointer(&buf[0])), uintptr(unsafe.Pointer(&size)))
	if ok == 0 {
		return Topology{}
	}
	var (
		t       Topology
		classes []byte
		fastest byte
		cpu     int
	)
	for buf = buf[:size]; len(buf) >= coreMinSize; buf = buf[binary.LittleEndian.Uint32(buf[coreSizeAt:]):] {
		var core Core
		for range bits.OnesCount64(binary.LittleEndian.Uint64(buf[coreMaskAt:])) {
			core.CPUs = append(core.CPUs, cpu)
			cpu++
		}
		t.Cores = append(t.Cores, core)
		classes, fastest = append(classes, buf[coreClassAt]), max(fastest, buf[coreClassAt])
	}
	for i, class := range classes {
		t.Cores[i].Small = class < fastest
	}
	return t
}

func nativeRAM() RAM {
	var status struct { // MEMORYSTATUSEX
		length, _        uint32
		total, available uint64
		_                [5]uint64
	}
	status.length = uint32(unsafe.Sizeof(status))
	if ok, _, _ := kernel32.NewProc("GlobalMemoryStatusEx").Call(uintptr(unsafe.Pointer(&status))); ok == 0 {
		return RAM{}
	}
	return RAM{Total: int64(status.total), Usable: int64(status.available)}
}

func nativeCoresPerL2() int { return 1 }
