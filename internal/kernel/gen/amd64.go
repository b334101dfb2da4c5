package main

import (
	"bytes"
	"math/bits"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

const (
	word = 8  // bytes in a float64
	line = 64 // bytes in a cache line
)

// An x86 emits amd64 routines for one tile.
type x86 struct {
	*build.Context
	tile
}

// amd64 generates each tile's routines, and the AVX2 ones that all tiles share.
func amd64(tiles []tile) *output {
	var out output
	ctx := build.NewContext()
	for _, t := range tiles {
		g := x86{ctx, t}
		for _, l := range t.loops {
			g.packed(l, t.cols)
		}
		for _, narrow := range t.narrower() {
			x86{ctx, narrow}.packed(plain, t.cols)
		}
		g.strided()
		g.triangle()
		g.solveBand()
		g.move("moveA", t.rows)
		g.move("moveB", t.cols)
		g.spin()
		out.install(t, t.narrower(), "strided", "triangle", "solveBand", "moveA", "moveB", "spin")
	}
	shared := x86{ctx, tile{name: "AVX2", lanes: 4}}
	shared.transpose()
	shared.eliminate()
	shared.absMax()
	shared.dots()
	shared.prefetch()
	out.declare(shared.name, "transpose", "eliminate", "absMax", "dots", "prefetch")
	return out.compile(ctx)
}

// compile sets the output's assembly to what ctx has built.
func (o *output) compile(ctx *build.Context) *output {
	file, err := ctx.Result()
	if err == nil {
		err = pass.Compile.Execute(file)
	}
	if err == nil {
		for _, f := range file.Functions() {
			spellClaims(f)
		}
		o.assembly, err = printer.NewGoAsm(printer.Config{}).Print(file)
		_, o.assembly, _ = bytes.Cut(o.assembly, []byte("\n\n")) // avo's own header
	}
	o.err = err
	return o
}

func (g x86) begin(routine string) { g.beginVersion(routine, "") }

func (g x86) beginVersion(routine, version string) {
	g.Function(routine + version + g.name)
	g.Attributes(attr.NOSPLIT)
	// avo only needs the size of a slice, and cannot see package kernel's types.
	g.SignatureExpr("func" + strings.ReplaceAll(g.signature(routine), "[]Row", "[]byte"))
}

func (g x86) end() {
	g.VZEROUPPER()
	g.RET()
}

// count loads an int parameter.
func (g x86) count(name string) reg.Register { return g.Load(g.Param(name), g.GP64()) }

// stride loads a parameter that counts elements, and converts it to bytes.
func (g x86) stride(name string) reg.Register {
	r := g.count(name)
	g.SHLQ(operand.U8(bits.TrailingZeros(uint(g.size()))), r)
	return r
}

// base loads the address of a slice parameter.
func (g x86) base(name string) reg.Register { return g.Load(g.Param(name).Base(), g.GP64()) }

// address returns where a parameter or a result is.
func (g x86) address(c gotypes.Component) operand.Mem {
	place, err := c.Resolve()
	if err != nil {
		panic(err) // the signatures are constant
	}
	return place.Addr
}

func (g x86) clone(r operand.Op) reg.Register {
	twin := g.GP64()
	g.MOVQ(r, twin)
	return twin
}

// loop repeats body while n, which must be positive, counts down to zero.
func (g x86) loop(label string, n operand.Op, body func()) {
	g.Label(label)
	body()
	g.DECQ(n)
	g.JNZ(operand.LabelRef(label))
}

// loopIfAny is loop for an n that may be zero. What comes before, if anything,
// is emitted just ahead of the loop's first instruction.
func (g x86) loopIfAny(label string, n reg.Register, body func(), before ...func()) {
	g.TESTQ(n, n)
	g.JZ(operand.LabelRef(label + "_done"))
	for _, emit := range before {
		emit()
	}
	g.loop(label, n, body)
	g.Label(label + "_done")
}

// align returns a step that keeps a hot loop's speed from depending on where the linker puts it.
func (g x86) align(bytes operand.U8) func() {
	return func() { g.Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []operand.Op{bytes}}) }
}

func at(base reg.Register, bytes int) operand.Mem { return operand.Mem{Base: base, Disp: bytes} }

// vector returns vector register i, with the given number of lanes.
func vector(i, lanes int) reg.Register {
	size := map[int]reg.Spec{2: reg.S128, 4: reg.S256, 8: reg.S512}[lanes]
	return reg.Vector.Lookup(reg.Index(i), size)
}

// zero clears a register. VXORPD on 512 bits would need more than AVX-512F.
func (g x86) zero(r reg.Register) {
	if g.lanes == 8 {
		g.VPXORQ(r, r, r)
	} else {
		g.VXORPD(r, r, r)
	}
}

// broadcast fills a register with one element.
func (g x86) broadcast(from operand.Op, to reg.Register) {
	if g.element == fp64 {
		g.VBROADCASTSD(from, to)
	} else {
		g.VBROADCASTSS(from, to)
	}
}

// multiplyAdd emits sum += a·b.
func (g x86) multiplyAdd(b, a, sum reg.Register) {
	switch g.element {
	case fp64:
		g.VFMADD231PD(b, a, sum)
	case fp32:
		g.VFMADD231PS(b, a, sum)
	case bf16:
		g.dotPairs(b, a, sum)
	}
}

// subtract emits c −= sum.
func (g x86) subtract(sum, c reg.Register) {
	if g.element == fp64 {
		g.VSUBPD(sum, c, c)
	} else {
		g.VSUBPS(sum, c, c)
	}
}
