package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// triangle emits the solve within a strip of tiles. The registers of the sums
// hold the rows that are solved, and those of B's row hold the next one's sum.
func (g x86) triangle() {
	g.begin("triangle")
	l, b, bRow, bTile := g.column("l", g.rows, g.spacing("lRow")), g.base("b"), g.stride("bRow"), g.stride("bTile")
	g.loop("tile", g.count("tiles"), func() {
		row := g.clone(b)
		for i := range g.rows {
			g.eachVector(at(row, 0), func(v int, entries operand.Mem) { g.VMOVUPD(entries, g.sum(i, v)) })
			if i > 0 {
				g.solveRow(i, l.entry(i))
				g.storeSums(i, at(row, 0))
			}
			g.ADDQ(bRow, row)
		}
		g.ADDQ(bTile, b)
	})
	g.end()
}

// solveRow subtracts multiples of the tile's rows above from row i.
func (g x86) solveRow(i int, factors operand.Mem) {
	if i == 0 {
		return
	}
	for v := range g.vectors() {
		g.zero(g.rowOfB(v))
	}
	for p := range i {
		g.VBROADCASTSD(factors.Offset(p*word), g.entryOfA(p))
		for v := range g.vectors() {
			g.VFMADD231PD(g.sum(p, v), g.entryOfA(p), g.rowOfB(v))
		}
	}
	for v := range g.vectors() {
		g.VSUBPD(g.rowOfB(v), g.sum(i, v), g.sum(i, v))
	}
}

func (g x86) storeSums(i int, row operand.Mem) {
	g.eachVector(row, func(v int, entries operand.Mem) { g.VMOVUPD(g.sum(i, v), entries) })
}

// A field is one of the slices in package kernel's Row.
type field int

const (
	source field = iota
	filler
	home
	fields
)

// solveBand emits the row exchange, the product and the triangle for a strip of
// tiles, so that the arithmetic hides the copies.
func (g x86) solveBand() {
	g.begin("solveBand")
	const slice = 3 * word
	const rowBytes = slice * int(fields)
	spacing, uTile, rows, next, column := g.spacing("lRow"), g.base("u"), g.base("rows"), g.base("next"), g.stride("first")
	// piece returns the tile's part of one of a row's slices.
	piece := func(rows reg.Register, i int, f field) operand.Mem {
		base := g.GP64()
		g.MOVQ(at(rows, i*rowBytes+int(f)*slice), base)
		return at(base, 0).Idx(column, 1)
	}
	labels := 0
	unlessNil := func(row operand.Mem, use func(row operand.Mem)) {
		labels++
		g.TESTQ(row.Base, row.Base)
		g.JZ(operand.LabelRef(fmt.Sprint("absent", labels)))
		use(row)
		g.Label(fmt.Sprint("absent", labels))
	}
	prefetch := func(row operand.Mem) {
		for offset := 0; offset < g.cols*word; offset += line {
			g.claim(row.Offset(offset))
		}
	}
	fetchRow := func(rows reg.Register, i int) {
		prefetch(piece(rows, i, source))
		unlessNil(piece(rows, i, filler), prefetch)
		unlessNil(piece(rows, i, home), prefetch)
	}
	// A low tile fetches each of the next rows after its own. So many for a tall tile
	// would hold up its loads, so it takes them in turn during the product.
	tall, turn := g.rows > perPointer, g.GP64()
	takeTurn := func(ifNone string) {
		g.CMPQ(turn, operand.U32(g.rows*rowBytes))
		g.JEQ(operand.LabelRef(ifNone))
		row := g.GP64()
		g.LEAQ(at(next, 0).Idx(turn, 1), row)
		fetchRow(row, 0)
		g.ADDQ(operand.U8(rowBytes), turn)
	}
	g.loop("tile", g.count("tiles"), func() {
		l, u := g.column("l", g.rows, spacing), g.clone(uTile)
		if tall {
			g.XORQ(turn, turn)
		}
		g.clearSums(g.rows)
		g.loopIfAny("band", g.count("bands"), func() {
			if tall {
				takeTurn("product")
				g.Label("product")
			}
			for p := range g.rows {
				g.step(group{0, g.rows}, func(i int) operand.Mem { return l.entry(i).Offset(p * word) }, at(u, p*g.cols*word))
			}
			for _, pointer := range l.pointers {
				g.ADDQ(operand.U32(g.rows*word), pointer)
			}
			g.ADDQ(operand.U32(g.rows*g.cols*word), u)
		}, g.align(line))
		for i := range g.rows {
			from := piece(rows, i, source)
			g.eachVector(from, func(v int, entries operand.Mem) {
				g.VMOVUPD(entries, g.rowOfB(v))
				g.VSUBPD(g.sum(i, v), g.rowOfB(v), g.sum(i, v))
			})
			unlessNil(piece(rows, i, filler), func(row operand.Mem) {
				g.eachVector(row, func(v int, entries operand.Mem) { g.VMOVUPD(entries, g.rowOfB(v)) })
				g.eachVector(from, func(v int, entries operand.Mem) { g.VMOVUPD(g.rowOfB(v), entries) })
			})
			g.solveRow(i, l.entry(i))
			g.storeSums(i, at(u, i*g.cols*word))
			unlessNil(piece(rows, i, home), func(row operand.Mem) { g.storeSums(i, row) })
			prefetch(at(u, (g.rows+i)*g.cols*word))
			if !tall {
				fetchRow(next, i)
			}
		}
		if tall { // the product may have had fewer bands than there are rows
			g.Label("unfetched")
			takeTurn("fetched")
			g.JMP(operand.LabelRef("unfetched"))
			g.Label("fetched")
		}
		g.LEAQ(at(uTile, 0).Idx(g.count("uTile"), word), uTile)
		g.ADDQ(operand.U32(g.cols*word), column)
	})
	g.end()
}
