//go:build !linux

package spawn

import (
	"os"
	"syscall"
)

func ownProgram() (string, error) { return os.Executable() }

func showName(string) {}

// mortal adds nothing here: a rank exits when its link to the agent ends.
func mortal() *syscall.SysProcAttr { return new(syscall.SysProcAttr) }
