package linpack

import "math"

// project returns the seconds that a whole solve would take, given how the
// ranks have spent the first few.
//
// The rate of a run falls as it goes, so scaling by the operations done would
// flatter it. With m columns left, a step's update takes time in proportion to
// m², and all else (panel, broadcast, exchange, the waits that they cause) in
// proportion to m. Each part is therefore scaled by its own sum over the steps.
func project(p Params, elapsed float64, ranks []rankResult) float64 {
	// still returns the ratio of what is left to what is done, after that many
	// columns, of work that shrinks with the given power of the order.
	still := func(columns int, power float64) float64 {
		left := math.Pow(max(0, 1-float64(columns)/float64(p.N)), power)
		if left >= 1 {
			return 0
		}
		return left / (1 - left)
	}

	// The slowest rank sets the pace of the update, and the others' waiting
	// reflects that. Only the waiting that all ranks share is a cost of its own.
	// Process columns take turns at the panels, so those count as a mean.
	var update, panels, exchange float64
	wait := math.Inf(1)
	for _, r := range ranks {
		phases := r.Progress.Phases
		update = max(update, phases.Update.Seconds())
		panels += (phases.Panel + phases.Broadcast).Seconds() / float64(len(ranks))
		exchange += phases.Exchange.Seconds() / float64(len(ranks))
		wait = min(wait, (phases.Wait - r.Startup.Wait).Seconds())
	}
	at := ranks[0].Progress
	factored := at.Ahead
	if ranks[0].Stopped {
		factored += p.NB // the step that found the request had begun with a panel
	}
	if at.Step > 1 {
		// The first step waits for a pipeline to fill, which happens only once.
		wait *= float64(at.Step) / float64(at.Step-1)
	}
	return elapsed + update*still(at.Columns, 3) + (exchange+wait)*still(at.Columns, 2) +
		panels*still(factored, 2)
}
