// Package rendezvous tells a process its place in a launcher's job, and carries
// rank 0's address and the job's secret to the other ranks: through PMI, through a
// file that all hosts see, or through variables that the user sets.
package rendezvous
