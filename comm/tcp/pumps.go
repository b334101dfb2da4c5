package tcp

import (
	"net"
	"sync"
	"time"
)

// pumpSize bounds what a pump holds in each direction.
const pumpSize = 256 << 10

// pumps implements sockets on any system, with two goroutines for each
// connection that block in package net. That costs a copy and a goroutine switch
// each way.
type pumps struct {
	sink    sink
	conns   map[int]*pump // by peer
	closing chan struct{}
	readers sync.WaitGroup
	writers sync.WaitGroup
}

// pump is one connection. The reader has one buffer, which it lends to the rank.
// The writer has two, of which the rank fills one while the other is sent.
type pump struct {
	conn     *net.TCPConn
	received chan reading  // to the rank
	consumed chan struct{} // to the reader
	filled   chan struct{} // to the writer

	mu     sync.Mutex
	unsent []byte
}

type reading struct {
	data []byte
	err  error
}

func newPumps(s sink) (sockets, error) { //nolint:unparam // it stands in for newSystemSockets, which can fail
	return &pumps{sink: s, conns: map[int]*pump{}, closing: make(chan struct{})}, nil
}

func (ps *pumps) add(peer int, conn *net.TCPConn) error {
	p := &pump{conn: conn, received: make(chan reading, 1), consumed: make(chan struct{}, 1), filled: make(chan struct{}, 1)}
	ps.conns[peer] = p
	ps.readers.Go(func() { ps.receive(p) })
	ps.writers.Go(func() { ps.send(p) })
	return nil
}

func (ps *pumps) receive(p *pump) {
	buffer := make([]byte, pumpSize)
	for {
		n, err := p.conn.Read(buffer)
		select {
		case p.received <- reading{buffer[:n], err}:
			ps.sink.Wake()
		case <-ps.closing:
		}
		if err != nil {
			return
		}
		select {
		case <-p.consumed:
		case <-ps.closing:
		}
	}
}

func (ps *pumps) send(p *pump) {
	var buffer []byte
	for range p.filled {
		p.mu.Lock()
		buffer, p.unsent = p.unsent, buffer[:0]
		p.mu.Unlock()
		if len(buffer) == pumpSize {
			ps.sink.Wake()
		}
		_, _ = p.conn.Write(buffer) // the reader reports a broken connection
	}
	_ = p.conn.CloseWrite()
}

func (ps *pumps) write(peer int, head, body []byte) int {
	p := ps.conns[peer]
	p.mu.Lock()
	defer p.mu.Unlock()
	before := len(p.unsent)
	for _, part := range [][]byte{head, body} {
		p.unsent = append(p.unsent, part[:min(len(part), pumpSize-len(p.unsent))]...)
	}
	select {
	case p.filled <- struct{}{}:
	default:
	}
	return len(p.unsent) - before
}

func (ps *pumps) poll() bool {
	found := false
	for peer, p := range ps.conns {
		select {
		case r := <-p.received:
			if len(r.data) > 0 {
				ps.sink.Deliver(peer, r.data)
				found = true
			}
			p.consumed <- struct{}{}
			if r.err != nil {
				close(p.filled)
				p.conn.Close()
				delete(ps.conns, peer)
				ps.sink.broken(peer, r.err)
			}
		default:
		}
	}
	return found
}

// arm has nothing to do, because the goroutines wake the rank at every step.
func (ps *pumps) arm() {}

func (ps *pumps) close(orderly bool) {
	close(ps.closing)
	deadline := time.Now()
	if orderly {
		deadline = deadline.Add(lingerLimit)
	}
	for _, p := range ps.conns {
		_ = p.conn.SetDeadline(deadline) // fails only once the connection is closed
		close(p.filled)
	}
	ps.writers.Wait()
	ps.readers.Wait()
	for _, p := range ps.conns {
		p.conn.Close()
	}
}
