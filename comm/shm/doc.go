// Package shm carries messages through shared memory.
//
// [New] and [Run] connect ranks that are goroutines of one process. A
// [Segment] connects processes of one Linux host. Either way each rank owns one
// inbox that all its peers write to, so memory grows linearly with the ranks.
// Long messages bypass the inbox where they can: within a process they are
// copied once from the sender's layout to the receiver's, and between processes
// the kernel copies them if it is allowed to.
package shm
