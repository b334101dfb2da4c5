// Package comm passes messages between the ranks of a parallel job, as MPI
// does: tagged messages, collectives, reductions and one-sided windows.
//
// Package launch starts the ranks and hands each a [Comm]. Data travels in a
// [datatype.Buffer], and sender and receiver must agree on its elements but not
// on their layout. For plain slices there are generic functions, such as
// [Allreduce] and [Gather], that return new slices. The methods of Comm allocate
// nothing in the steady state. There is nothing to commit or to free.
//
// # Order and progress
//
// Two messages from one rank to another on one communicator are matched in the
// order they were sent. A short message is sent at once, while the receiver has
// room for it. A long one stays in the sender's buffer until its receive is
// posted, so a slow receiver slows its sender and does not fill anyone's memory.
//
// Traffic moves while a rank is inside a call, and any call that waits or tests
// moves all of it. A wait polls briefly if the rank has a core of its own, and
// then sleeps.
//
// # Errors
//
// A bad argument, or a message that does not fit its receive, fails that call
// alone. Anything that leaves other ranks waiting fails the job: a rank that
// dies or calls [Comm.Abort], an error in the middle of a collective, or a
// context that ends while a message is under way. From then on every call on
// every rank returns a [*RankError] that names the rank and the cause.
//
// # Transports
//
// A [Transport] only carries bytes. Framing, matching, flow control and
// operations are this package's, so they behave alike over packages shm, tcp and
// mpi. Package commtest checks that a transport does its part.
package comm
