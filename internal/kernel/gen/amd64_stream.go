package main

import (
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// move emits a routine that copies runs of a multiple of 16 bytes.
func (g x86) move(routine string, width int) {
	g.begin(routine)
	dst, dstStep, src, srcStep := g.base("dst"), g.stride("dstStep"), g.base("src"), g.stride("srcStep")
	width = width * g.size() / word
	g.loop("run", g.count("n"), func() {
		for done, lanes := 0, g.lanes; done < width; done += lanes {
			for lanes > width-done {
				lanes /= 2
			}
			g.VMOVUPD(at(src, done*word), vector(0, lanes))
			g.VMOVUPD(vector(0, lanes), at(dst, done*word))
		}
		g.ADDQ(srcStep, src)
		g.ADDQ(dstStep, dst)
	})
	g.end()
}

// transpose emits a routine that transposes 4×4 blocks, two columns at a time:
// it gathers rows 0 and 2 in one register, 1 and 3 in another, and interleaves.
// It prefetches what the call after next will read and write, eight rows down.
func (g x86) transpose() {
	g.begin("transpose")
	dst, dstRow, srcRow := g.base("dst"), g.stride("dstRow"), g.spacing("srcRow")
	src, ahead := g.column("src", 4, srcRow), g.column("src", 4, srcRow)
	g.LEAQ(ahead.entry(0).Idx(srcRow.one, 8), ahead.pointers[0])
	g.loop("block", g.count("blocks"), func() {
		for i := range 4 {
			g.PREFETCHT0(ahead.entry(i))
		}
		for _, offset := range []int{0, 2 * word} {
			g.VMOVUPD(src.entry(0).Offset(offset), reg.X0)
			g.VMOVUPD(src.entry(1).Offset(offset), reg.X1)
			g.VINSERTF128(operand.U8(1), src.entry(2).Offset(offset), reg.Y0, reg.Y0)
			g.VINSERTF128(operand.U8(1), src.entry(3).Offset(offset), reg.Y1, reg.Y1)
			g.VUNPCKLPD(reg.Y1, reg.Y0, reg.Y2)
			g.VUNPCKHPD(reg.Y1, reg.Y0, reg.Y3)
			g.VMOVUPD(reg.Y2, at(dst, 0))
			g.VMOVUPD(reg.Y3, at(dst, 0).Idx(dstRow, 1))
			g.PREFETCHT0(at(dst, line))
			g.PREFETCHT0(at(dst, line).Idx(dstRow, 1))
			g.LEAQ(at(dst, 0).Idx(dstRow, 2), dst)
		}
		g.ADDQ(operand.U8(4*word), src.pointers[0])
		g.ADDQ(operand.U8(4*word), ahead.pointers[0])
	})
	g.end()
}

// slots is how many vectors make one round of a sweep.
const slots = 4

// sweep visits all of the parameter x, a round at a time while it can, and then
// a vector at a time. The label is for a visitor's own loops.
func (g x86) sweep(visit func(label string, x operand.Mem, vectors int)) {
	x, rest := g.base("x"), g.Load(g.Param("x").Len(), g.GP64())
	g.SHRQ(operand.U8(2), rest)
	rounds := g.clone(rest)
	g.SHRQ(operand.U8(2), rounds)
	g.ANDQ(operand.U8(slots-1), rest)
	loop := func(label string, n reg.Register, vectors int) {
		g.loopIfAny(label, n, func() {
			visit(label, at(x, 0), vectors)
			g.ADDQ(operand.U32(vectors*4*word), x)
		})
	}
	loop("round", rounds, slots)
	loop("rest", rest, 1)
}

// A search for the largest magnitude has a register for each slot, from the first.
var magnitudeMask, magnitude = reg.Y4, reg.Y5

func (g x86) beginSearch() {
	g.VPCMPEQQ(magnitudeMask, magnitudeMask, magnitudeMask)
	g.VPSRLQ(operand.U8(1), magnitudeMask, magnitudeMask)
	for slot := range slots {
		g.zero(vector(slot, 4))
	}
}

func (g x86) search(slot int, entries operand.Op) {
	g.VANDPD(entries, magnitudeMask, magnitude)
	// Against a NaN, VMAXPD returns the operand that is written first.
	g.VMAXPD(vector(slot, 4), magnitude, vector(slot, 4))
}

// endSearch returns the largest magnitude from the routine.
func (g x86) endSearch() {
	g.VMAXPD(reg.Y1, reg.Y0, reg.Y0)
	g.VMAXPD(reg.Y3, reg.Y2, reg.Y2)
	g.VMAXPD(reg.Y2, reg.Y0, reg.Y0)
	g.VEXTRACTF128(operand.U8(1), reg.Y0, reg.X1)
	g.VMAXPD(reg.X1, reg.X0, reg.X0)
	g.VUNPCKHPD(reg.X0, reg.X0, reg.X1)
	g.VMAXSD(reg.X1, reg.X0, reg.X0)
	g.result(reg.X0, g.ReturnIndex(0))
	g.end()
}

// result stores a float64. avo's Store would use SSE, which some CPUs are slow
// to run before VZEROUPPER.
func (g x86) result(from reg.Register, to gotypes.Component) {
	place, _ := to.Resolve()
	g.VMOVSD(from, place.Addr)
}

func (g x86) absMax() {
	g.begin("absMax")
	g.beginSearch()
	g.sweep(func(_ string, x operand.Mem, vectors int) {
		for slot := range vectors {
			g.search(slot, x.Offset(slot*4*word))
		}
	})
	g.endSearch()
}

// eliminate emits a routine that holds a piece of x while it goes through the
// other columns. It goes from the last to the first, which it then searches.
func (g x86) eliminate() {
	g.begin("eliminate")
	by, factor := reg.Y6, reg.Y7
	held := func(slot int) reg.Register { return vector(8+slot, 4) }
	result := func(slot int) reg.Register { return vector(8+slots+slot, 4) }
	scalar, _ := g.Param("by").Resolve()
	g.VBROADCASTSD(scalar.Addr, by)
	u, columns, stride := g.base("u"), g.Load(g.Param("u").Len(), g.GP64()), g.stride("stride")
	last := g.clone(columns)
	g.IMULQ(stride, last)
	g.beginSearch()
	for slot := range slots {
		g.zero(result(slot))
	}
	g.sweep(func(label string, x operand.Mem, vectors int) {
		for slot := range vectors {
			g.VMULPD(x.Offset(slot*4*word), by, held(slot))
			g.VMOVUPD(held(slot), x.Offset(slot*4*word))
		}
		j, y := g.clone(columns), g.GP64()
		g.LEAQ(x.Idx(last, 1), y)
		g.loopIfAny(label+"_column", j, func() {
			g.VBROADCASTSD(at(u, -word).Idx(j, word), factor)
			for slot := range vectors {
				g.VMOVUPD(at(y, slot*4*word), result(slot))
				g.VFNMADD231PD(held(slot), factor, result(slot))
				g.VMOVUPD(result(slot), at(y, slot*4*word))
			}
			g.SUBQ(stride, y)
		})
		for slot := range vectors {
			g.search(slot, result(slot))
		}
	})
	g.endSearch()
}

// dots keeps one vector of sums for each row, and prefetches the next four rows.
func (g x86) dots() {
	g.begin("dots")
	aRow := g.spacing("aRow")
	a, ahead := g.column("a", 4, aRow), g.column("a", 4, aRow)
	g.LEAQ(ahead.entry(0).Idx(aRow.one, 4), ahead.pointers[0])
	for i := range 4 {
		g.zero(vector(i, 4))
	}
	g.sweep(func(_ string, x operand.Mem, vectors int) {
		for slot := range vectors {
			g.VMOVUPD(x.Offset(slot*4*word), reg.Y4)
			for i := range 4 {
				if slot%2 == 0 {
					g.PREFETCHT0(ahead.entry(i).Offset(slot * 4 * word))
				}
				g.VFMADD231PD(a.entry(i).Offset(slot*4*word), reg.Y4, vector(i, 4))
			}
		}
		g.ADDQ(operand.U32(vectors*4*word), a.pointers[0])
		g.ADDQ(operand.U32(vectors*4*word), ahead.pointers[0])
	})
	for i := range 4 {
		g.VHADDPD(vector(i, 4), vector(i, 4), reg.Y4)
		g.VEXTRACTF128(operand.U8(1), reg.Y4, reg.X5)
		g.VADDSD(reg.X5, reg.X4, reg.X4)
		g.result(reg.X4, g.ReturnIndex(0).Index(i))
	}
	g.end()
}

func (g x86) prefetch() {
	g.begin("prefetch")
	x, lines := g.base("x"), g.Load(g.Param("x").Len(), g.GP64())
	g.ADDQ(operand.U8(line/word-1), lines)
	g.SHRQ(operand.U8(3), lines)
	g.loopIfAny("line", lines, func() {
		g.claim(at(x, 0))
		g.ADDQ(operand.U8(line), x)
	})
	g.RET()
}
