package comm

// loopback is the transport for a rank's messages to itself.
type loopback struct {
	e       *Endpoint
	pending []byte
}

func (l *loopback) Open(e *Endpoint) error { l.e = e; return nil }
func (l *loopback) Reaches(peer int) bool  { return peer == l.e.rank }
func (l *loopback) EagerLimit() int        { return 64 << 10 }
func (l *loopback) Neighbor(int) *Endpoint { return l.e }
func (l *loopback) Arm()                   {}
func (l *loopback) Close(error) error      { return nil }

func (l *loopback) Write(_ int, head, body []byte) int {
	l.pending = append(append(l.pending, head...), body...)
	l.e.Wake()
	return len(head) + len(body)
}

func (l *loopback) Poll() bool {
	if len(l.pending) == 0 {
		return false
	}
	l.e.Deliver(l.e.rank, l.pending)
	l.pending = l.pending[:0]
	return true
}
