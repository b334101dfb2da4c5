// Package mpi carries a communicator's messages over the site's MPI library,
// and so over InfiniBand or Slingshot. Most programs reach it through package
// launch and never import it.
//
// It works only in a program built with
//
//	CC=mpicc go build -tags mpi
//
// where the compiler wrapper alone chooses the MPI. Any other build is free of
// cgo: [Available] is false and [Init] fails.
//
// MPI only moves bytes here. Each stream is cut into chunks, which travel
// between buffers that are allocated once. So the library never sees Go memory,
// registers its pages with the network once, and never meets a count that
// overflows an int.
package mpi
