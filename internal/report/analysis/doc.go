// Package analysis is "gohpl report": it ranks finished tests, compares two
// sets of them, and writes tables, CSV, plots and a web page.
//
// [Load] reads and checks all the input, and [Report.Write] then writes all the
// output, so bad input never leaves a half-made file.
package analysis
