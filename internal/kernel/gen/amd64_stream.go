package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// move emits a routine that copies runs of an even width.
func (g x86) move(routine string, width int) {
	g.begin(routine)
	dst, dstStep, src, srcStep := g.base("dst"), g.stride("dstStep"), g.base("src"), g.stride("srcStep")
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
func (g x86) transpose() {
	g.begin("transpose")
	dst, dstRow, src, srcRow := g.base("dst"), g.stride("dstRow"), g.base("src"), g.stride("srcRow")
	lower := g.GP64()
	g.LEAQ(operand.Mem{Base: src, Index: srcRow, Scale: 2}, lower)
	g.loop("block", g.count("blocks"), func() {
		for _, offset := range []int{0, 2 * word} {
			g.VMOVUPD(at(src, offset), reg.X0)
			g.VMOVUPD(at(src, offset).Idx(srcRow, 1), reg.X1)
			g.VINSERTF128(operand.U8(1), at(lower, offset), reg.Y0, reg.Y0)
			g.VINSERTF128(operand.U8(1), at(lower, offset).Idx(srcRow, 1), reg.Y1, reg.Y1)
			g.VUNPCKLPD(reg.Y1, reg.Y0, reg.Y2)
			g.VUNPCKHPD(reg.Y1, reg.Y0, reg.Y3)
			g.VMOVUPD(reg.Y2, at(dst, 0))
			g.VMOVUPD(reg.Y3, at(dst, 0).Idx(dstRow, 1))
			g.LEAQ(at(dst, 0).Idx(dstRow, 2), dst)
		}
		g.ADDQ(operand.U8(4*word), src)
		g.ADDQ(operand.U8(4*word), lower)
	})
	g.end()
}

// sweep visits every vector of the parameter x, four to a round while it can.
func (g x86) sweep(visit func(slot int, x operand.Mem)) {
	x, rest := g.base("x"), g.Load(g.Param("x").Len(), g.GP64())
	g.SHRQ(operand.U8(2), rest)
	rounds := g.clone(rest)
	g.SHRQ(operand.U8(2), rounds)
	g.ANDQ(operand.U8(3), rest)
	vectors := func(n int) func() {
		return func() {
			for slot := range n {
				visit(slot, at(x, slot*4*word))
			}
			g.ADDQ(operand.U32(n*4*word), x)
		}
	}
	g.loopIfAny("round", rounds, vectors(4))
	g.loopIfAny("rest", rest, vectors(1))
}

func (g x86) scale() {
	g.begin("scale")
	by, _ := g.Param("by").Resolve()
	g.VBROADCASTSD(by.Addr, reg.Y1)
	g.sweep(func(_ int, x operand.Mem) {
		g.VMULPD(x, reg.Y1, reg.Y0)
		g.VMOVUPD(reg.Y0, x)
	})
	g.end()
}

func (g x86) absMax() {
	g.begin("absMax")
	mask, entry := reg.Y4, reg.Y5
	g.VPCMPEQQ(mask, mask, mask)
	g.VPSRLQ(operand.U8(1), mask, mask)
	for slot := range 4 {
		g.zero(vector(slot, 4))
	}
	g.sweep(func(slot int, x operand.Mem) {
		g.VANDPD(x, mask, entry)
		// Against a NaN, VMAXPD returns the operand that is written first.
		g.VMAXPD(vector(slot, 4), entry, vector(slot, 4))
	})
	g.VMAXPD(reg.Y1, reg.Y0, reg.Y0)
	g.VMAXPD(reg.Y3, reg.Y2, reg.Y2)
	g.VMAXPD(reg.Y2, reg.Y0, reg.Y0)
	g.VEXTRACTF128(operand.U8(1), reg.Y0, reg.X1)
	g.VMAXPD(reg.X1, reg.X0, reg.X0)
	g.VUNPCKHPD(reg.X0, reg.X0, reg.X1)
	g.VMAXSD(reg.X1, reg.X0, reg.X0)
	g.VZEROUPPER()
	g.Store(reg.X0, g.ReturnIndex(0))
	g.RET()
}

// dot keeps one vector of sums, which is enough to keep up with memory.
func (g x86) dot() {
	g.begin("dot")
	y := g.base("y")
	g.SUBQ(g.base("x"), y)
	g.zero(reg.Y0)
	g.sweep(func(_ int, x operand.Mem) {
		g.VMOVUPD(x, reg.Y1)
		g.VFMADD231PD(x.Idx(y, 1), reg.Y1, reg.Y0)
	})
	g.VHADDPD(reg.Y0, reg.Y0, reg.Y0)
	g.VEXTRACTF128(operand.U8(1), reg.Y0, reg.X1)
	g.VADDSD(reg.X1, reg.X0, reg.X0)
	g.VZEROUPPER()
	g.Store(reg.X0, g.ReturnIndex(0))
	g.RET()
}

func (g x86) prefetch() {
	g.begin("prefetch")
	x, lines := g.base("x"), g.Load(g.Param("x").Len(), g.GP64())
	g.ADDQ(operand.U8(line/word-1), lines)
	g.SHRQ(operand.U8(3), lines)
	g.loopIfAny("line", lines, func() {
		g.PREFETCHT0(at(x, 0))
		g.ADDQ(operand.U8(line), x)
	})
	g.RET()
}
