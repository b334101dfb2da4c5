// Package run carries out a job's list of tests: in the ordinary way
// ([Tests]), on paper ([DryRun]), host by host ([EachHost]) or over and over
// ([Burn]). It also describes the hosts ([Info]) and measures them ([Bench]).
//
// Every rank runs the same code. Rank 0 alone reads the input and writes
// results, and hands its decisions to the others; see [Start] and [OnRoot].
package run
