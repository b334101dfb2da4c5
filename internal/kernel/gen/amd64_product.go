package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The vector registers hold, in this order: the tile's sums, one row of B, and
// entries of A, two in turn where there is room.

func (g x86) sum(i, v int) reg.Register { return vector(i*g.vectors()+v, g.lanes) }

func (g x86) rowOfB(v int) reg.Register { return g.sum(g.rows, v) }

func (g x86) entryOfA(i int) reg.Register {
	first, registers := (g.rows+1)*g.vectors(), 4*g.lanes
	return vector(first+i%min(registers-first, 2), g.lanes)
}

func (g x86) clearSums(rows int) {
	for i := range rows {
		for v := range g.vectors() {
			g.zero(g.sum(i, v))
		}
	}
}

// step adds the product of a column of A and the row of B at b to the sums.
func (g x86) step(rows int, a func(i int) operand.Mem, b operand.Mem) {
	for v := range g.vectors() {
		g.VMOVUPD(b.Offset(v*g.lanes*word), g.rowOfB(v))
	}
	for i := range rows {
		g.VBROADCASTSD(a(i), g.entryOfA(i))
		for v := range g.vectors() {
			g.VFMADD231PD(g.rowOfB(v), g.entryOfA(i), g.sum(i, v))
		}
	}
}

// subtractSums subtracts the sums from the tile at c, and returns the address of its last row.
func (g x86) subtractSums(rows int, c, cRow reg.Register) reg.Register {
	row := g.clone(c)
	for i := range rows {
		for v := range g.vectors() {
			entry := at(row, v*g.lanes*word)
			g.VMOVUPD(entry, g.rowOfB(v))
			g.VSUBPD(g.sum(i, v), g.rowOfB(v), g.rowOfB(v))
			g.VMOVUPD(g.rowOfB(v), entry)
		}
		if i < rows-1 {
			g.ADDQ(cRow, row)
		}
	}
	return row
}

// packed emits the trailing update's routine. Each of a tile's first rounds
// prefetches one row of C, and every round a little of the next strip's
// micro-panel: spread out like this, the misses never fill the queue.
func (g x86) packed() {
	g.begin("packed")
	tiles, c, cRow, cAhead := g.count("tiles"), g.base("c"), g.stride("cRow"), g.stride("cAhead")
	ahead, aheadStep := g.base("ahead"), g.count("aheadStep")

	g.Comment("Of k/4 rounds, the early ones prefetch C and the late ones do not.")
	late, early := g.count("k"), g.GP64()
	g.SHRQ(operand.U8(2), late)
	g.MOVQ(operand.U32(g.rows), early)
	g.CMPQ(late, early)
	g.CMOVQLT(late, early)
	g.SUBQ(early, late)

	// The pointers run this far ahead, so that more displacements fit a byte.
	const bias = 128
	a, b := g.GP64(), g.GP64()
	rewind := func(name string, pointer reg.Register) {
		g.Load(g.Param(name).Base(), pointer)
		g.ADDQ(operand.U32(bias), pointer)
	}
	steps := func(n int) {
		for p := range n {
			g.step(g.rows, func(i int) operand.Mem { return at(a, (p*g.rows+i)*word-bias) }, at(b, p*g.cols*word-bias))
		}
		g.ADDQ(operand.U32(n*g.rows*word), a)
		g.ADDQ(operand.U32(n*g.cols*word), b)
	}
	round := func() {
		g.PREFETCHT1(at(ahead, 0))
		g.ADDQ(aheadStep, ahead)
		steps(unroll)
	}
	rewind("a", a)
	rewind("b", b)
	g.loop("tile", tiles, func() {
		row := g.GP64()
		g.LEAQ(at(c, 0).Idx(cAhead, 1), row)
		g.clearSums(g.rows)
		g.loopIfAny("early", g.clone(early), func() {
			// From the row's end: if it is not aligned, the tile on its left fetched its start.
			for offset := (g.cols - 1) * word; offset >= 0; offset -= line {
				g.PREFETCHT0(at(row, offset))
			}
			g.ADDQ(cRow, row)
			round()
		}, g.align)
		g.loopIfAny("late", g.clone(late), round, g.align)
		rest := g.count("k")
		g.ANDQ(operand.U8(unroll-1), rest)
		g.loopIfAny("rest", rest, func() { steps(1) })
		if lastRow := g.subtractSums(g.rows, c, cRow); g.down {
			g.LEAQ(at(lastRow, 0).Idx(cRow, 1), c)
			rewind("b", b)
		} else {
			g.ADDQ(operand.U32(g.cols*word), c)
			rewind("a", a)
		}
	})
	g.end()
}

// strided emits the routine for operands in place, with a body for each height.
func (g x86) strided() {
	g.begin("strided")
	tiles, bTile, c := g.count("tiles"), g.base("b"), g.base("c")
	aRow, aCol, bRow := g.stride("aRow"), g.stride("aCol"), g.stride("bRow")
	ahead, aRow3 := g.base("ahead"), g.GP64()
	aheadStep, _ := g.Param("aheadStep").Resolve()
	g.LEAQ(operand.Mem{Base: aRow, Index: aRow, Scale: 2}, aRow3)
	height := g.count("rows")
	for rows := g.rows - 1; rows >= 1; rows-- {
		g.CMPQ(height, operand.U8(rows))
		g.JEQ(operand.LabelRef(fmt.Sprint("tile", rows)))
	}
	for rows := g.rows; rows >= 1; rows-- {
		g.loop(fmt.Sprint("tile", rows), tiles, func() {
			// One pointer reaches four rows of A.
			a, b := []reg.Register{g.base("a")}, g.clone(bTile)
			for len(a)*4 < rows {
				next := g.GP64()
				g.LEAQ(operand.Mem{Base: a[len(a)-1], Index: aRow, Scale: 4}, next)
				a = append(a, next)
			}
			entry := func(i int) operand.Mem {
				return []operand.Mem{
					{Base: a[i/4]},
					{Base: a[i/4], Index: aRow, Scale: 1},
					{Base: a[i/4], Index: aRow, Scale: 2},
					{Base: a[i/4], Index: aRow3, Scale: 1},
				}[i%4]
			}
			g.clearSums(rows)
			g.loop(fmt.Sprint("step", rows), g.count("k"), func() {
				g.PREFETCHT1(at(ahead, 0))
				g.ADDQ(aheadStep.Addr, ahead)
				g.step(rows, entry, at(b, 0))
				for _, pointer := range a {
					g.ADDQ(aCol, pointer)
				}
				g.ADDQ(bRow, b)
			})
			g.subtractSums(rows, c, g.stride("cRow"))
			g.LEAQ(operand.Mem{Base: bTile, Index: g.count("bTile"), Scale: word}, bTile)
			g.LEAQ(operand.Mem{Base: c, Index: g.count("cTile"), Scale: word}, c)
		})
		g.end()
	}
}

// triangle emits the solve within a strip of tiles. The registers of the sums
// hold the rows that are solved, and those of B's row hold the next one's sum.
func (g x86) triangle() {
	g.begin("triangle")
	l, lRow, b, bRow, bTile := g.base("l"), g.stride("lRow"), g.base("b"), g.stride("bRow"), g.stride("bTile")
	g.loop("tile", g.count("tiles"), func() {
		factors, row := g.clone(l), g.clone(b)
		for i := range g.rows {
			for v := range g.vectors() {
				g.VMOVUPD(at(row, v*g.lanes*word), g.sum(i, v))
			}
			if i > 0 {
				g.solveRow(i, factors, row)
			}
			g.ADDQ(lRow, factors)
			g.ADDQ(bRow, row)
		}
		g.ADDQ(bTile, b)
	})
	g.end()
}

// solveRow subtracts multiples of the tile's rows above from row i, and stores it.
func (g x86) solveRow(i int, factors, row reg.Register) {
	for v := range g.vectors() {
		g.zero(g.rowOfB(v))
	}
	for p := range i {
		g.VBROADCASTSD(at(factors, p*word), g.entryOfA(p))
		for v := range g.vectors() {
			g.VFMADD231PD(g.sum(p, v), g.entryOfA(p), g.rowOfB(v))
		}
	}
	for v := range g.vectors() {
		g.VSUBPD(g.rowOfB(v), g.sum(i, v), g.sum(i, v))
		g.VMOVUPD(g.sum(i, v), at(row, v*g.lanes*word))
	}
}

// spin emits the FMA-only loop: a tile's FMAs without its loads.
func (g x86) spin() {
	g.begin("spin")
	g.clearSums(g.rows)
	third, low := g.GP64(), vector(0, 2)
	g.MOVQ(operand.U64(0x3FD5555555555555), third)
	g.VMOVQ(third, low)
	g.VBROADCASTSD(low, g.rowOfB(0))
	g.loop("round", g.count("rounds"), func() {
		for i := range g.rows {
			for v := range g.vectors() {
				g.VFMADD231PD(g.rowOfB(0), g.rowOfB(0), g.sum(i, v))
			}
		}
	})
	g.end()
}
