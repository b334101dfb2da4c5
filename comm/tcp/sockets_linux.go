package tcp

import (
	"io"
	"net"
	"os"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// scratchSize is the most that is read without knowing where it belongs,
	// and so is copied twice. It is sized to stay in the L1 cache.
	scratchSize = 32 << 10
	// spillSize is read beyond the end of a long run: enough for the next
	// header, and so to learn of the next run in the same system call.
	spillSize = 512
	// pollBudget ends one poll's reading from a peer that never pauses.
	pollBudget = 8 << 20
)

// epoll implements sockets with system calls made by the rank itself.
//
// Go's own poller would cost a goroutine switch for each message, and looks at
// the network only every 10 ms while all threads compute. So each connection's
// descriptor is taken away from it.
type epoll struct {
	sink    sink
	fd      int
	conns   map[int]*socket // by peer
	events  [64]unix.EpollEvent
	vectors [2]unix.Iovec
	message unix.Msghdr // refers to vectors
	scratch []byte

	armed   chan struct{}
	closing int // an eventfd that ends the sentry's wait
	sentry  sync.WaitGroup
}

type socket struct {
	fd   int
	full bool // the last write was cut short, so room for more is an event
}

func newSystemSockets(s sink) (sockets, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	closing, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		unix.Close(fd)
		return nil, os.NewSyscallError("eventfd", err)
	}
	e := &epoll{
		sink:    s,
		fd:      fd,
		conns:   map[int]*socket{},
		scratch: make([]byte, scratchSize),
		armed:   make(chan struct{}, 1),
		closing: closing,
	}
	e.message.Iov = &e.vectors[0]
	e.message.SetIovlen(len(e.vectors))
	e.sentry.Go(e.standGuard)
	return e, nil
}

func (e *epoll) add(peer int, conn *net.TCPConn) error {
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var fd int
	if failed := raw.Control(func(old uintptr) { fd, err = unix.FcntlInt(old, unix.F_DUPFD_CLOEXEC, 0) }); failed != nil {
		return failed
	}
	if err != nil {
		return os.NewSyscallError("fcntl", err)
	}
	s := &socket{fd: fd}
	if err := e.subscribe(unix.EPOLL_CTL_ADD, peer, s); err != nil {
		unix.Close(fd)
		return err
	}
	e.conns[peer] = s
	return nil
}

func (e *epoll) subscribe(operation, peer int, s *socket) error {
	event := unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(peer)}
	if s.full {
		event.Events |= unix.EPOLLOUT
	}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(e.fd, operation, s.fd, &event))
}

// transfer makes one sendmsg or recvmsg call over a and then b. It cannot block,
// so it spares the scheduler's bookkeeping.
func (e *epoll) transfer(trap uintptr, fd int, a, b []byte) (int, unix.Errno) {
	e.vectors[0].Base, e.vectors[1].Base = unsafe.SliceData(a), unsafe.SliceData(b)
	e.vectors[0].SetLen(len(a))
	e.vectors[1].SetLen(len(b))
	n, _, errno := unix.RawSyscall(trap, uintptr(fd), uintptr(unsafe.Pointer(&e.message)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	e.vectors = [2]unix.Iovec{} // the memory is the caller's again
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

// mustWait reports whether errno only says that nothing could be done now.
func mustWait(errno unix.Errno) bool { return errno == unix.EAGAIN || errno == unix.EINTR }

func (e *epoll) write(peer int, head, body []byte) int {
	s, size := e.conns[peer], len(head)+len(body)
	n, errno := e.transfer(unix.SYS_SENDMSG, s.fd, head, body)
	if errno != 0 && !mustWait(errno) && errno != unix.ENOBUFS && errno != unix.ENOMEM {
		// The stream has lost bytes, so it must end. Poll reads what the
		// peer had sent, and then reports that.
		_ = unix.Shutdown(s.fd, unix.SHUT_RDWR)
		n = size
	}
	if full := n < size; full != s.full {
		s.full = full
		if err := e.subscribe(unix.EPOLL_CTL_MOD, peer, s); err != nil {
			e.sink.Fail(err)
		}
	}
	return n
}

func (e *epoll) poll() bool {
	if len(e.conns) == 0 {
		return false
	}
	ready, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(e.fd),
		uintptr(unsafe.Pointer(&e.events[0])), uintptr(len(e.events)), 0, 0, 0)
	if errno != 0 {
		return false // interrupted
	}
	found := false
	for _, event := range e.events[:ready] {
		if event.Events != unix.EPOLLOUT {
			found = e.read(int(event.Fd)) || found
		}
	}
	return found
}

// read takes what has arrived from peer, and reports whether there was any.
func (e *epoll) read(peer int) bool {
	s, total := e.conns[peer], 0
	for total < pollBudget {
		run, rest := e.sink.Space(peer), e.scratch
		if len(run) > 0 {
			rest = rest[:spillSize]
		}
		n, errno := e.transfer(unix.SYS_RECVMSG, s.fd, run, rest)
		if n == 0 {
			if errno == 0 {
				e.drop(peer, io.EOF)
			} else if !mustWait(errno) {
				e.drop(peer, errno)
			}
			break
		}
		total += n
		if len(run) > 0 {
			e.sink.Filled(peer, min(n, len(run)))
		}
		if n > len(run) {
			e.sink.Deliver(peer, rest[:n-len(run)])
		}
		if n < len(run)+len(rest) {
			break
		}
	}
	return total > 0
}

func (e *epoll) drop(peer int, cause error) {
	s := e.conns[peer]
	// Closing would not be enough while a forked child holds the descriptor.
	_ = e.subscribe(unix.EPOLL_CTL_DEL, peer, s)
	unix.Close(s.fd)
	delete(e.conns, peer)
	e.sink.broken(peer, cause)
	e.sink.Wake() // a write that was cut short can now be dropped
}

func (e *epoll) arm() {
	select {
	case e.armed <- struct{}{}:
	default:
	}
}

// standGuard wakes the rank at the first event after each arm.
func (e *epoll) standGuard() {
	fds := []unix.PollFd{{Fd: int32(e.fd), Events: unix.POLLIN}, {Fd: int32(e.closing), Events: unix.POLLIN}}
	for range e.armed {
		_, _ = unix.Poll(fds, -1) // an interruption makes a needless wake, which is harmless
		e.sink.Wake()
	}
}

func (e *epoll) close(orderly bool) {
	close(e.armed)
	_, _ = unix.Write(e.closing, []byte{1, 1, 1, 1, 1, 1, 1, 1}) // any count but zero
	e.sentry.Wait()
	if orderly {
		e.linger()
	}
	for _, s := range e.conns {
		unix.Close(s.fd)
	}
	unix.Close(e.closing)
	unix.Close(e.fd)
}

// linger waits until every peer has this rank's last bytes, or has hung up. A
// closed socket answers any late byte with a reset, and forgets what it had yet
// to send.
func (e *epoll) linger() {
	for _, s := range e.conns {
		_ = unix.Shutdown(s.fd, unix.SHUT_WR) // fails if the peer is gone, as the loop finds
	}
	deadline := time.Now().Add(lingerLimit)
	for _, s := range e.conns {
		for time.Now().Before(deadline) {
			n, errno := e.transfer(unix.SYS_RECVMSG, s.fd, nil, e.scratch)
			if n > 0 {
				continue
			}
			// The end of the stream counts as one byte.
			if unacknowledged, err := unix.IoctlGetInt(s.fd, unix.SIOCOUTQ); !mustWait(errno) || err != nil || unacknowledged <= 1 {
				break
			}
			time.Sleep(time.Millisecond)
		}
	}
}
