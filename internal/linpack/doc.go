// Package linpack runs one Linpack test and describes it in a [Record].
//
// A test generates netlib HPL's random system [A | b] in place on a process
// grid, times its solution by package lu, and checks the scaled residual
// against a regenerated A and b. No second copy of the matrix is ever held.
package linpack
