package linpack

import (
	"fmt"

	"github.com/gohpl/gohpl/grid"
	"github.com/gohpl/gohpl/lu"
	"github.com/gohpl/gohpl/panel"
)

// Params are the parameters of one test. They carry HPL.dat's names, and in
// JSON the enumerations are HPL.dat's codes.
type Params struct {
	N             int         `json:"n"`
	NB            int         `json:"nb"`
	P             int         `json:"p"`
	Q             int         `json:"q"`
	PMap          grid.Order  `json:"pmap"`
	PFact         panel.Form  `json:"pfact"`
	RFact         panel.Form  `json:"rfact"`
	NBMin         int         `json:"nbmin"`
	NDiv          int         `json:"ndiv"`
	Bcast         panel.Route `json:"bcast"`
	Depth         int         `json:"depth"`
	Swap          lu.Swap     `json:"swap"`
	SwapThreshold int         `json:"swap_threshold"`
	Equil         bool        `json:"equil"`
	Align         int         `json:"align"`
	// Threshold bounds the scaled residual. At 0 or below there is no check.
	Threshold float64 `json:"threshold"`
}

// Checked reports whether the test ends with a residual check.
func (p Params) Checked() bool { return p.Threshold > 0 }

// Code returns the variant as HPL's T/V column has it, such as WR11C2R4.
func (p Params) Code() string {
	const orders, forms = "RC", "LCR"
	return fmt.Sprintf("W%c%d%d%c%d%c%d", orders[p.PMap], p.Depth, p.Bcast, forms[p.RFact], p.NDiv, forms[p.PFact], p.NBMin)
}

// Options returns the solver's options for these parameters, without those
// that describe a rank: its kernel, threads, CPUs and observer.
func (p Params) Options() lu.Options {
	return lu.Options{
		NB:            p.NB,
		Depth:         p.Depth,
		Panel:         panel.Variant{Recursive: p.RFact, Unblocked: p.PFact, MinWidth: p.NBMin, Parts: p.NDiv},
		Route:         p.Bcast,
		Swap:          p.Swap,
		SwapThreshold: p.SwapThreshold,
		Equilibrate:   p.Equil,
		Align:         p.Align,
	}
}

// Flops returns the operations that HPL credits a solve of order n with.
func Flops(n int) float64 {
	x := float64(n)
	return x * x * (2*x/3 + 1.5)
}
