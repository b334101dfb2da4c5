package comm

// A Transport carries one ordered, reliable byte stream in each direction
// between its rank and each peer that it reaches. It knows nothing of
// messages: it may cut and join the bytes of a stream as it likes. Peers are
// named by their rank in the whole job, and a rank never writes to itself.
//
// The rank drives its transports by polling. It calls one method at a time,
// though not always from the same goroutine or thread. Only Open and Close may
// block. Write, Poll and Arm should not allocate in the steady state.
//
// A transport reports every fault, from any goroutine, by [Endpoint.Fail].
type Transport interface {
	// Open is called once, before any other method, with the endpoint that
	// takes this transport's incoming bytes and its faults.
	Open(e *Endpoint) error

	// Reaches reports whether this transport can carry the streams to and
	// from peer. Both ends must give the same answer.
	Reaches(peer int) bool

	// EagerLimit is the size in bytes of the longest message that is worth
	// sending before its receive is known to be posted. It must be the same
	// at both ends, and is cut to 1 MiB.
	EagerLimit() int

	// Write appends as much as it can of head and then body to the stream to
	// peer, and returns the number of bytes taken. Either may be empty, and
	// together they are at most a little over 1 MiB. It must not keep the
	// slices. It may take nothing, as while a connection is being made: the
	// rank offers the rest again after each Poll. Bytes that were taken must
	// reach the peer without a further call on this side, as a socket's do,
	// since the rank may now compute for a long time. Bytes for a peer that
	// has closed in good order are taken and dropped.
	Write(peer int, head, body []byte) int

	// Poll hands the bytes that have arrived to [Endpoint.Deliver], or reads
	// them into [Endpoint.Space], and reports whether there were any. It
	// should take all that is there, but return even if a peer never pauses.
	// The endpoint does not call the transport back from inside Poll.
	Poll() bool

	// Arm says that the rank is about to sleep. From now on the transport
	// must call [Endpoint.Wake], at least once, when Poll would find bytes or
	// when a stream whose last Write was cut short can take more. After Arm
	// the rank polls and retries its writes once more before it sleeps, and
	// it arms again before every sleep. Needless wakes are harmless: a
	// transport that cannot be notified may wake the rank from a timer.
	Arm()

	// Close is the last call. It releases everything and stops the
	// transport's goroutines.
	//
	// With a nil cause, every rank of the job has entered [Comm.Close], but
	// some may still be waiting for bytes that Write has taken. Those must
	// arrive, and the peers must not take this rank for dead. Close must not
	// depend on a peer's Poll or Close to return.
	//
	// Otherwise the job has failed, and cause is a [*RankError]. Close then
	// comes at once, before the caller has seen the error. It should return
	// promptly, and make the peers it is connected to fail too, if possible
	// with the same rank and text.
	Close(cause error) error
}

// A Neighborhood is a [Transport] whose peers live in this address space. Long
// messages then bypass the stream, and are copied once from layout to layout.
type Neighborhood interface {
	Transport

	// Neighbor returns the endpoint that peer's transport was opened with,
	// or nil if it has not been opened yet.
	Neighbor(peer int) *Endpoint
}

// A RemoteReader is a [Transport] that may be able to read a peer's memory.
// A long message then needs only one poll by its receiver, and none by its sender.
type RemoteReader interface {
	Transport

	// ReadRemote fills dst from the address addr in peer's process, and
	// reports whether it could. If not, the message comes by the stream.
	ReadRemote(peer int, dst []byte, addr uint64) bool
}
