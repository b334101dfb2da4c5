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

// eachVector visits the vectors of a tile's row in memory.
func (g x86) eachVector(row operand.Mem, visit func(v int, entries operand.Mem)) {
	for v := range g.vectors() {
		visit(v, row.Offset(v*g.lanes*word))
	}
}

// step adds the product of a column of A and the row of B at b to the sums.
// Each load comes just before its first use.
func (g x86) step(rows int, a func(i int) operand.Mem, b operand.Mem) {
	for i := range rows {
		g.VBROADCASTSD(a(i), g.entryOfA(i))
		g.eachVector(b, func(v int, entries operand.Mem) {
			if i == 0 {
				g.VMOVUPD(entries, g.rowOfB(v))
			}
			g.VFMADD231PD(g.rowOfB(v), g.entryOfA(i), g.sum(i, v))
		})
	}
}

// subtractSums subtracts the sums from the tile at c, and returns the address of its last row.
func (g x86) subtractSums(rows int, c, cRow reg.Register) reg.Register {
	row := g.clone(c)
	for i := range rows {
		g.eachVector(at(row, 0), func(v int, entries operand.Mem) {
			g.VMOVUPD(entries, g.rowOfB(v))
			g.VSUBPD(g.sum(i, v), g.rowOfB(v), g.rowOfB(v))
			g.VMOVUPD(g.rowOfB(v), entries)
		})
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
		}, g.align(line/2))
		g.loopIfAny("late", g.clone(late), round, g.align(line))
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

// A spacing holds the bytes from one row of a matrix to the next, and to the third after.
type spacing struct{ one, three reg.Register }

func (g x86) spacing(name string) spacing {
	s := spacing{g.stride(name), g.GP64()}
	g.LEAQ(at(s.one, 0).Idx(s.one, 2), s.three)
	return s
}

// A column addresses the entries of one column of a matrix, four with each pointer.
type column struct {
	spacing
	pointers []reg.Register
}

// column points at the first column of a matrix parameter.
func (g x86) column(name string, rows int, s spacing) column {
	c := column{s, []reg.Register{g.base(name)}}
	for len(c.pointers)*4 < rows {
		next := g.GP64()
		g.LEAQ(at(c.pointers[len(c.pointers)-1], 0).Idx(s.one, 4), next)
		c.pointers = append(c.pointers, next)
	}
	return c
}

func (c column) entry(i int) operand.Mem {
	first := at(c.pointers[i/4], 0)
	return []operand.Mem{first, first.Idx(c.one, 1), first.Idx(c.one, 2), first.Idx(c.three, 1)}[i%4]
}

// strided emits the routine for operands in place, with a body for each height.
func (g x86) strided() {
	g.begin("strided")
	tiles, bTile, c := g.count("tiles"), g.base("b"), g.base("c")
	spacing, aCol, bRow := g.spacing("aRow"), g.stride("aCol"), g.stride("bRow")
	ahead, aheadStep := g.base("ahead"), g.count("aheadStep")
	height := g.count("rows")
	for rows := g.rows - 1; rows >= 1; rows-- {
		g.CMPQ(height, operand.U8(rows))
		g.JEQ(operand.LabelRef(fmt.Sprint("tile", rows)))
	}
	for rows := g.rows; rows >= 1; rows-- {
		g.loop(fmt.Sprint("tile", rows), tiles, func() {
			a, b := g.column("a", rows, spacing), g.clone(bTile)
			g.clearSums(rows)
			step := func() {
				g.step(rows, a.entry, at(b, 0))
				for _, pointer := range a.pointers {
					g.ADDQ(aCol, pointer)
				}
				g.ADDQ(bRow, b)
			}
			pairs := g.count("k")
			g.SHRQ(operand.U8(1), pairs)
			g.loopIfAny(fmt.Sprint("pair", rows), pairs, func() {
				g.PREFETCHT1(at(ahead, 0))
				g.ADDQ(aheadStep, ahead)
				step()
				step()
			})
			odd := g.count("k")
			g.ANDQ(operand.U8(1), odd)
			g.loopIfAny(fmt.Sprint("odd", rows), odd, step)
			g.subtractSums(rows, c, g.stride("cRow"))
			g.LEAQ(operand.Mem{Base: bTile, Index: g.count("bTile"), Scale: word}, bTile)
			g.LEAQ(operand.Mem{Base: c, Index: g.count("cTile"), Scale: word}, c)
		})
		g.end()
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
