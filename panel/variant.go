package panel

// A Form is an order in which LU's three loops can run. The values are
// HPL.dat's PFACT and RFACT codes.
type Form uint8

// The forms differ in when a group of columns receives its updates.
const (
	LeftLooking  Form = iota // all at once, just before it is factored
	Crout                    // L's part just before it is factored; U's rows just after theirs
	RightLooking             // piecemeal, right after each earlier group is factored
)

// A Variant selects the recursion that factors a panel.
type Variant struct {
	Recursive Form // orders the parts of each level (RFACT)
	Unblocked Form // orders the single columns of the last level (PFACT)
	MinWidth  int  // the recursion stops at this many columns, at least 1 (NBMIN)
	Parts     int  // parts that each level is cut into, at least 2 (NDIV)
}

// A Route is the way that a panel travels along a process row. The values are
// HPL.dat's BCAST codes.
type Route uint8

// The routes, with the root numbered 0 and H = ⌈Q/2⌉. The modified ones serve
// rank 1 first and give it nothing to forward, because it factors next.
const (
	Ring            Route = iota // 0→1→2→…
	RingModified                 // 0→1, then 0→2→3→…
	TwoRing                      // 0→1→…→H−1 and 0→H→…
	TwoRingModified              // 0→1, then 0→2→…→H−1 and 0→H→…
	Long                         // scatter Q pieces down a tree, then roll them round
	LongModified                 // 0→1, then Long among the others
)
