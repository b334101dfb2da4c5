package rendezvous

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/gohpl/gohpl/comm/tcp"
)

// file is the exchange through a folder that all hosts see.
//
// A file that an earlier job left under the same name does no harm: no one
// answers to its secret, and readers move on when rank 0 replaces it.
type file struct {
	path    string
	oneHost bool
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_.-]`)

func newFile(folder string, p Place) (*file, error) {
	job := unsafeInName.ReplaceAllString(p.Job, "_")
	if job != p.Job || len(job) > 40 {
		job = fmt.Sprintf("%.24s-%.6x", job, sha256.Sum256([]byte(p.Job)))
	}
	path, err := filepath.Abs(filepath.Join(folder, fmt.Sprintf(".gohpl-%s-%s.rendezvous", p.Launcher, job)))
	return &file{path, p.OneHost}, err
}

func (f *file) Prepare(cfg *tcp.Config) { cfg.Loopback = f.oneHost }

func (f *file) Publish(_ context.Context, inv Invitation) error {
	if err := f.write(inv); err != nil {
		return fmt.Errorf("cannot write the rendezvous file: %w; %s", err, advice)
	}
	return nil
}

const advice = "set " + FolderVariable + " to a writable folder that all hosts see, or set " +
	AddressVariable + " and " + SecretVariable

// Advice returns what to add to the report of a stall, if x could be its cause.
func Advice(x Exchange) string {
	if f, ok := x.(*file); ok && !f.oneHost {
		return fmt.Sprintf("; if other hosts cannot see %s, %s", filepath.Dir(f.path), advice)
	}
	return ""
}

// write replaces the file in one step, so that no reader sees a part of it.
func (f *file) write(inv Invitation) error {
	temp, err := os.CreateTemp(filepath.Dir(f.path), filepath.Base(f.path)+".*") // mode 0600
	if err != nil {
		return err
	}
	if err = errors.Join(json.NewEncoder(temp).Encode(inv), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), f.path)
	}
	if err != nil {
		os.Remove(temp.Name())
	}
	return err
}

func (f *file) Watch(ctx context.Context, offer func(Invitation)) error {
	var offered []byte
	// Thousands of ranks may be asking one file server, so they slow down.
	for pause := 5 * time.Millisecond; ; pause = min(pause*5/4, time.Second) {
		text, err := f.read()
		if err == nil && !bytes.Equal(text, offered) {
			var inv Invitation
			if err = json.Unmarshal(text, &inv); err == nil {
				offered = text
				offer(inv)
			}
		}
		select {
		case <-time.After(pause):
			continue
		case <-ctx.Done():
		}
		switch {
		case offered != nil:
			return nil
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("rank 0's rendezvous file %s did not appear: if rank 0 is running, %s", f.path, advice)
		}
		return fmt.Errorf("rendezvous file %s: %w", f.path, err)
	}
}

// read returns the file's text, unless someone else may have written it.
func (f *file) read() ([]byte, error) {
	// An NFS client remembers that a name was missing until it looks at the
	// folder again.
	if folder, err := os.Open(filepath.Dir(f.path)); err == nil {
		folder.Close()
	}
	info, err := os.Lstat(f.path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || !ownedByUser(info) {
		return nil, errors.New("it is not a plain file of this user's")
	}
	return os.ReadFile(f.path)
}

func (f *file) Withdraw() { os.Remove(f.path) }
