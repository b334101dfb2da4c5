package shm

import (
	"errors"
	"fmt"
	"math"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// createFile makes a nameless file in dir with size bytes reserved, so that a
// full file system is an error now and not a SIGBUS later. It also returns a
// path by which other processes can open the file while it is open here.
func createFile(dir string, size int) (*os.File, string, error) {
	file, err := os.OpenFile(dir, unix.O_TMPFILE|os.O_RDWR|os.O_EXCL, 0o600)
	if err != nil {
		return nil, "", err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Fallocate(int(file.Fd()), 0, 0, int64(size))
	}
	if err != nil {
		return nil, "", errors.Join(err, file.Close())
	}
	return file, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd()), nil
}

func mapFile(file *os.File, size int) ([]byte, error) {
	return unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

func unmap(memory []byte) error { return unix.Munmap(memory) }

// claim locks byte i of the file until it is closed, or the process ends.
func claim(file *os.File, i int) error {
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: int64(i), Len: 1})
}

// claimed reports whether someone else still holds byte i.
func claimed(file *os.File, i int) bool {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(i), Len: 1}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock) != nil || lock.Type != unix.F_UNLCK
}

// The futex operations, in the form that works between processes.
const (
	futexOpWait = 0
	futexOpWake = 1
)

// futexWait sleeps if the word holds value. It may return early.
func futexWait(word *uint32, value uint32) {
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexOpWait, uintptr(value), 0, 0, 0)
}

func futexWake(word *uint32) {
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexOpWake, math.MaxInt32, 0, 0, 0)
}

// readProcess fills dst from another process's memory, if the system allows.
func readProcess(pid int, dst []byte, addr uint64) bool {
	for len(dst) > 0 {
		local := [1]unix.Iovec{{Base: &dst[0]}}
		local[0].SetLen(len(dst))
		remote := [1]unix.RemoteIovec{{Base: uintptr(addr), Len: len(dst)}}
		n, err := unix.ProcessVMReadv(pid, local[:], remote[:], 0)
		if err != nil || n == 0 {
			return false
		}
		dst, addr = dst[n:], addr+uint64(n)
	}
	return true
}
