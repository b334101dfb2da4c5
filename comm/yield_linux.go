package comm

import "golang.org/x/sys/unix"

// yieldThread lets another thread have this CPU, if one is waiting for it.
func yieldThread() { _, _ = unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
