//go:build !unix

package rendezvous

import (
	"errors"
	"io/fs"
	"os"
)

func ownedByUser(fs.FileInfo) bool { return true }

func inheritedSocket(int) (*os.File, error) { return nil, errors.ErrUnsupported }
