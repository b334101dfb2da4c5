package pmi

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
)

// script is a launcher that says the same whatever it is asked.
type script struct {
	io.Reader
	bytes.Buffer
}

func (s *script) Read(p []byte) (int, error) { return s.Reader.Read(p) }
func (s *script) Close() error               { return nil }

func scripted(replies string) (*Client, *bytes.Buffer) {
	s := &script{Reader: strings.NewReader(replies)}
	return New(s), &s.Buffer
}

const opening = "cmd=response_to_init pmi_version=1 pmi_subversion=2 rc=0\n" +
	"cmd=maxes rc=0 kvsname_max=256 keylen_max=64 vallen_max=10\n" +
	"cmd=my_kvsname  kvsname=kvs_7 \n"

func TestConversation(t *testing.T) {
	c, said := scripted("cmd=initack\ncmd=set size=4\ncmd=set rank=3\ncmd=set debug=0\n" + opening +
		"cmd=put_result rc=0\ncmd=put_result rc=0 msg=success\ncmd=barrier_out\n" +
		"cmd=get_result rc=0 msg=success value=x6120623-\ncmd=get_result rc=0 value=d0a\ncmd=finalize_ack\n")
	if rank, size, err := c.Identify(9); rank != 3 || size != 4 || err != nil {
		t.Fatalf("rank %d of %d: %v", rank, size, err)
	}
	const value = "a b=\n"
	for _, err := range []error{c.Init(), c.Put("k", []byte(value)), c.Barrier()} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if got, err := c.Get("k"); string(got) != value || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if err := c.Finalize(); err != nil {
		t.Error(err)
	}
	want := `cmd=initack pmiid=9
cmd=init pmi_version=1 pmi_subversion=1
cmd=get_maxes
cmd=get_my_kvsname
cmd=put kvsname=kvs_7 key=k-0 value=x6120623-
cmd=put kvsname=kvs_7 key=k-1 value=d0a
cmd=barrier_in
cmd=get kvsname=kvs_7 key=k-0
cmd=get kvsname=kvs_7 key=k-1
cmd=finalize
`
	if said.String() != want {
		t.Errorf("said:\n%swant:\n%s", said, want)
	}
}

func TestBadOpenings(t *testing.T) {
	for replies, want := range map[string]string{
		"":                             "no response_to_init",
		"HTTP/1.1 400\n":               "HTTP/1.1 400",
		"cmd=response_to_init rc=-1\n": "rc=-1",
		strings.Replace(opening, "version=1", "version=2", 1): `version "2"`,
		strings.Replace(opening, "max=10", "max=0", 1):        "limits values",
	} {
		c, _ := scripted(replies)
		if err := c.Init(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", replies, err, want)
		}
	}
}

func TestOneHost(t *testing.T) {
	for mapping, want := range map[string]bool{
		"(vector,(0,1,7))":         true,
		"(vector,(0,1,1),(0,1,2))": true,
		"(vector,(0,2,4))":         false,
		"(vector,(0,1,3),(1,1,2))": false,
		"":                         false,
	} {
		if c, _ := scripted(fmt.Sprintf("cmd=get_result rc=0 value=%s\n", mapping)); c.OneHost() != want {
			t.Errorf("%q: want %v", mapping, want)
		}
	}
}

// No reply makes the client panic, or say anything but requests.
func FuzzReplies(f *testing.F) {
	f.Add(opening + "cmd=put_result\ncmd=get_result value=x00-\ncmd=get_result value=ff\n")
	f.Add("cmd=initack\ncmd=set size=4\ncmd=set rank=3\ncmd=set debug=0\n")
	f.Fuzz(func(t *testing.T, replies string) {
		c, _ := scripted(replies)
		if rank, size, err := c.Identify(0); err == nil && (rank < 0 || rank >= size) {
			t.Errorf("accepted rank %d of %d", rank, size)
		}
		c, said := scripted(replies)
		if c.Init() == nil && c.Put("k", []byte("v")) == nil {
			_, _ = c.Get("k")
		}
		for line := range strings.Lines(said.String()) {
			if !strings.HasPrefix(line, "cmd=") {
				t.Errorf("said %q", line)
			}
		}
	})
}
