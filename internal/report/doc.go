// Package report shows the results of tests, and reads them back.
//
// During a run, [Text] writes netlib HPL's output, [Log] appends JSON Lines,
// and [Progress], [Ranking] and [Hosts] add what HPL lacks. Tools parse HPL's
// text with standard error mixed in, so all that is not one of HPL's own lines
// passes through [Guard].
//
// Afterwards, [Read] takes JSON Lines and HPL's text alike. Package analysis
// ranks, compares and plots what it returns.
package report
