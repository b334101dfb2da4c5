// Package team runs one rank's threads.
//
// The goroutine that makes a Team is its thread 0, and the only one that may
// call its methods. Work starts and ends along a tree, and each thread keeps
// its own queue of tiles, so no step and no cache line is shared by all.
package team
