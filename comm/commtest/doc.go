// Package commtest is the conformance suite for transports.
//
// [Run] takes a way to connect ranks within the test's process, and checks
// messages, collectives, windows, finishing and failure over it. [Job] runs the
// cases that leave a job usable on one that exists already, for transports whose
// ranks must be processes of a launcher.
package commtest
