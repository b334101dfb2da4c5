//go:build mpi && !cgo

package mpi

// This name is undefined on purpose, so that the compiler's message says what
// is wrong.
var _ = theMPIBuildNeedsCgo_SetCCToMpiccAndCGO_ENABLEDTo1
