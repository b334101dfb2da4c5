// Package tcp connects the processes of a job over TCP. Most programs reach
// it through package launch and never import it.
//
// Each process opens one [Node], which listens on one port, and passes the
// node's [Endpoint] to the others by some means of its own. A node offers two
// services:
//
//   - [Node.Transport] carries a communicator's messages. The connection to a
//     peer opens when it is first used.
//   - [Node.Dial] and [Node.Accept] make a [Link], which carries small control
//     messages, such as the endpoints themselves.
//
// Both ends of every connection prove by challenge and response that they know
// the job's secret. A connection that fails to is dropped without a trace in
// the job. Traffic is not encrypted.
//
// Every link and every pair of connected ranks exchange heartbeats, from
// goroutines of their own. A peer that dies is noticed at once, and one that is
// frozen or cut off after [Config.Timeout]. Waiting for a message never times
// out.
package tcp
