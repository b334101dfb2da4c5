//go:build !linux

package comm

import "runtime"

// yieldThread lets other work have this CPU.
func yieldThread() { runtime.Gosched() }
