//go:build mpi

package mpi

/*
#include <stdlib.h>
#include <time.h>
#include <mpi.h>

// MPI's handles and constants are macros whose types differ between libraries,
// so they stay on this side.

typedef struct {
	MPI_Request request;
	int done;
	int peer, length; // of a finished receive
} operation;

static MPI_Comm world;

static int built_for_open_mpi(void) {
#ifdef OPEN_MPI
	return 1;
#else
	return 0;
#endif
}

static int begin(int *serialized, int *rank, int *size) {
	int provided, err;
	if ((err = MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided))) return err;
	*serialized = provided >= MPI_THREAD_SERIALIZED;
	if ((err = MPI_Comm_dup(MPI_COMM_WORLD, &world))) return err;
	if ((err = MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN))) return err;
	if ((err = MPI_Comm_rank(world, rank))) return err;
	return MPI_Comm_size(world, size);
}

static int end(void) {
	int err = MPI_Comm_free(&world);
	return err ? err : MPI_Finalize();
}

static void abort_world(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

static int test_send(operation *op) { return MPI_Test(&op->request, &op->done, MPI_STATUS_IGNORE); }

static int start_send(operation *op, void *data, int length, int peer, int tag, int synchronous) {
	int err = synchronous
		? MPI_Issend(data, length, MPI_BYTE, peer, tag, world, &op->request)
		: MPI_Isend(data, length, MPI_BYTE, peer, tag, world, &op->request);
	return err ? err : test_send(op);
}

static int start_barrier(operation *op) {
	op->done = 0;
	return MPI_Ibarrier(world, &op->request);
}

static int start_receive(operation *op, void *data, int length, int tag) {
	op->done = 0;
	return MPI_Irecv(data, length, MPI_BYTE, MPI_ANY_SOURCE, tag, world, &op->request);
}

static int test_receive(operation *op) {
	MPI_Status status;
	int err = MPI_Test(&op->request, &op->done, &status);
	if (err || !op->done) return err;
	op->peer = status.MPI_SOURCE;
	return MPI_Get_count(&status, MPI_BYTE, &op->length);
}

static int cancel_receive(operation *op) {
	int err = MPI_Cancel(&op->request);
	return err ? err : MPI_Wait(&op->request, MPI_STATUS_IGNORE);
}

static void nap(long nanoseconds) {
	struct timespec t = {0, nanoseconds};
	nanosleep(&t, NULL);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"
)

// Available reports whether this program was built with MPI.
const Available = true

// tag separates the kinds of message, so that control is never stuck behind data.
type tag C.int

const (
	dataTag tag = iota
	heartbeatTag
	failureTag
)

// library is an initialized MPI. Its caller makes one call at a time, which is
// what MPI_THREAD_SERIALIZED asks.
type library struct {
	rank, size int
	name       string
	leave      chan struct{}
	left       chan error
}

var initialized atomic.Bool

func openLibrary() (*library, error) {
	if initialized.Swap(true) {
		return nil, errors.New("MPI can be started only once in a process")
	}
	l := &library{name: libraryName(), leave: make(chan struct{}), left: make(chan error, 1)}
	if strings.HasPrefix(l.name, "Open MPI") && C.built_for_open_mpi() == 0 {
		// Go's build cache does not notice that mpicc now wraps another MPI.
		return nil, fmt.Errorf("this program was compiled for another MPI than %s: build it again with `go build -a`", l.name)
	}
	started := make(chan error)
	go func() {
		// MPI must end on the thread that started it.
		runtime.LockOSThread()
		var serialized, rank, size C.int
		err := check("MPI_Init_thread", C.begin(&serialized, &rank, &size))
		if err == nil && serialized == 0 {
			err = fmt.Errorf("%s lacks MPI_THREAD_SERIALIZED, which a Go program needs", l.name)
		}
		l.rank, l.size = int(rank), int(size)
		started <- err
		if err == nil {
			<-l.leave
			l.left <- check("MPI_Finalize", C.end())
		}
	}()
	return l, <-started
}

func libraryName() string {
	var text [C.MPI_MAX_LIBRARY_VERSION_STRING]C.char
	var length C.int
	C.MPI_Get_library_version(&text[0], &length)
	name := C.GoString(&text[0])
	if end := strings.IndexAny(name, ",\n"); end >= 0 {
		name = name[:end]
	}
	return strings.Join(strings.Fields(strings.Replace(name, "Version:", "", 1)), " ")
}

// close calls MPI_Finalize, and waits for it no longer than limit.
func (l *library) close(limit time.Duration) error {
	close(l.leave)
	select {
	case err := <-l.left:
		return err
	case <-time.After(limit):
		return fmt.Errorf("the job is complete, but MPI_Finalize of %s did not return within %v", l.name, limit)
	}
}

func abortWorld(status int) { C.abort_world(C.int(status)) }

// nap sleeps for d, which is under a second. Go's own timers cannot sleep for
// less than a millisecond.
func nap(d time.Duration) { C.nap(C.long(d)) }

func check(call string, code C.int) error {
	if code == C.MPI_SUCCESS {
		return nil
	}
	var text [C.MPI_MAX_ERROR_STRING]C.char
	var length C.int
	C.MPI_Error_string(code, &text[0], &length)
	return fmt.Errorf("%s: %s", call, C.GoStringN(&text[0], length))
}

// slot is a buffer outside Go's heap, and the operation that uses it. MPI may
// use both for as long as the process lives, so they are never freed.
type slot struct {
	op   *C.operation
	data []byte
	peer int // of a send
}

func newSlot(size int) *slot {
	op := (*C.operation)(C.malloc(C.sizeof_operation)) // cgo's malloc never returns nil
	op.done = 1
	return &slot{op: op, data: unsafe.Slice((*byte)(C.malloc(C.size_t(size))), size)}
}

func (s *slot) memory() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s.data)) }

// done reports whether the operation was seen to have finished.
func (s *slot) done() bool { return s.op.done != 0 }

// send starts sending the first length bytes. A heartbeat finishes only once it
// has been received, so that they never pile up.
func (s *slot) send(length, peer int, t tag) error {
	var synchronous C.int
	if t == heartbeatTag {
		synchronous = 1
	}
	s.peer = peer
	return check("MPI_Isend", C.start_send(s.op, s.memory(), C.int(length), C.int(peer), C.int(t), synchronous))
}

func (s *slot) barrier() error { return check("MPI_Ibarrier", C.start_barrier(s.op)) }

// testSend advances a send or a barrier.
func (s *slot) testSend() error {
	if s.done() {
		return nil
	}
	return check("MPI_Test", C.test_send(s.op))
}

// receive starts receiving from any rank.
func (s *slot) receive(t tag) error {
	return check("MPI_Irecv", C.start_receive(s.op, s.memory(), C.int(len(s.data)), C.int(t)))
}

func (s *slot) testReceive() error {
	if s.done() {
		return nil
	}
	return check("MPI_Test", C.test_receive(s.op))
}

// received returns the source and contents of a finished receive.
func (s *slot) received() (peer int, data []byte) { return int(s.op.peer), s.data[:s.op.length] }

func (s *slot) cancelReceive() error {
	if s.done() {
		return nil
	}
	return check("MPI_Cancel", C.cancel_receive(s.op))
}
