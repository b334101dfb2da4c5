package main

import (
	"fmt"
	"math/bits"
)

// packed emits the trailing update's routine. R8 and R10 run through A and B.
func (g *neon) packed(l loop) {
	g.beginVersion("packed", l.suffix(), "k", "tiles", "a", "b", "c", "*cRow", "ahead", "aheadStep", "*cAhead")
	g.op("MOVD R8, R19")
	// Pairs at fixed offsets take fewer operations than loads that move their pointer.
	step := func(p int) {
		a, b, lanes := p*g.rows*g.size(), p*g.cols*g.size(), g.cols/g.vectors()
		first, last := "FLDPQ %d(R8), (F4, F5)", "FMOVQ %d(R8), F6"
		if g.element == fp32 {
			first, last = "FMOVQ %d(R8), F4", "FMOVD %d(R8), F5"
		}
		g.op("FLDPQ %d(R10), (F0, F1)", b)
		g.op(first, a)
		g.op("FLDPQ %d(R10), (F2, F3)", b+4*word)
		g.op(last, a+4*g.size())
		g.eachSum(g.rows, func(i, v int) { g.fmlaByLane(g.sum(i, v), v, 4+i/lanes, i%lanes) })
	}
	advance := func(steps int) {
		g.op("ADD $%d, R8", steps*g.rows*g.size())
		g.op("ADD $%d, R10", steps*g.cols*g.size())
	}
	round := func() {
		for p := range l.unroll {
			if p%aheadEvery == 0 {
				g.op("PRFM (R6), PLDL2KEEP")
				g.op("ADD R7, R6")
			}
			for _, offset := range fetches(p, g.rows*g.size(), l.fetchA) {
				g.op("PRFM %d(R8), PLDL1KEEP", offset)
			}
			for _, offset := range fetches(p, g.cols*g.size(), l.fetchB) {
				g.op("PRFM %d(R10), PLDL1KEEP", offset)
			}
			step(p)
		}
		advance(l.unroll)
	}
	fetchC := func(level int) { // of the tile at R15
		for range g.rows {
			g.op("PRFM %d(R15), PSTL%dKEEP", (g.cols-1)*g.size(), level)
			g.op("ADD R5, R15")
		}
	}
	g.op("MOVD R2, R8")
	g.op("MOVD R3, R10")
	g.loop("tile", 1, func() {
		g.clearSums(g.rows)
		g.op("ADD R19, R4, R15")
		g.op("LSR $%d, R0, R9", bits.TrailingZeros(uint(l.unroll)))
		if l.fetchC == staged {
			fetchC(2)
			g.op("LSR $3, R9, R11") // the last eighth of the rounds
			g.op("SUB R11, R9")
			g.loop("inner", 9, round)
			g.op("MOVD R4, R15")
			fetchC(1)
			g.loop("late", 11, round)
		} else {
			fetchC(1)
			g.loop("inner", 9, round)
		}
		g.op("AND $%d, R0, R9", l.unroll-1)
		g.loop("rest", 9, func() {
			step(0)
			advance(1)
		})
		g.subtractSums(g.rows, 4, 5)
		if l.down {
			g.op("MOVD R15, R4")
			g.op("MOVD R3, R10")
		} else {
			g.op("ADD $%d, R4", g.cols*g.size())
			g.op("MOVD R2, R8")
		}
	})
	g.op("RET")
}

func (g *neon) strided() {
	g.begin("strided", "rows", "k", "tiles", "a", "*aRow", "*aCol", "b", "*bRow", "*bTile", "c", "*cRow", "*cTile")
	g.op("MOVD ahead_base+%d(FP), R19", g.offsets["ahead"])
	g.op("MOVD aheadStep+%d(FP), R20", g.offsets["aheadStep"])
	for rows := g.rows; rows >= 1; rows-- {
		other := fmt.Sprint("below", rows)
		g.op("CMP $%d, R0", rows)
		g.op("BNE %s", other)
		g.loop(fmt.Sprint("tile", rows), 2, func() {
			g.clearSums(rows)
			g.op("MOVD R3, R12")
			g.op("MOVD R6, R13")
			g.op("MOVD R1, R14")
			g.loop(fmt.Sprint("step", rows), 14, func() {
				g.op("PRFM (R19), PLDL2KEEP")
				g.op("ADD R20>>1, R19")
				g.op("VLD1 (R13), %s", rowOfB)
				g.op("MOVD R12, R15")
				for i := range rows {
					g.op("%s (R15), F%d", map[element]string{fp64: "FMOVD", fp32: "FMOVS"}[g.element], 4+i%3)
					g.op("ADD R4, R15")
					for v := range g.vectors() {
						g.fmlaByLane(g.sum(i, v), v, 4+i%3, 0)
					}
				}
				g.op("ADD R5, R12")
				g.op("ADD R7, R13")
			})
			g.subtractSums(rows, 9, 10)
			g.op("ADD R8, R6")
			g.op("ADD R11, R9")
		})
		g.label(other)
	}
	g.op("RET")
}

func (g *neon) move(routine string, width int) {
	g.begin(routine, "n", "dst", "*dstStep", "src", "*srcStep")
	registers := map[int]string{24: "[V0.D1, V1.D1, V2.D1]", 48: "[V0.D2, V1.D2, V2.D2]", 64: rowOfB}[width*g.size()]
	g.loop("run", 0, func() {
		g.op("VLD1 (R3), %s", registers)
		g.op("VST1 %s, (R1)", registers)
		g.op("ADD R4, R3")
		g.op("ADD R2, R1")
	})
	g.op("RET")
}

func (g *neon) spin() {
	g.begin("spin", "rounds")
	g.clearSums(g.rows)
	g.op("MOVD $0x%X, R1", g.third())
	g.op("VDUP R1, V0.D2")
	g.loop("round", 0, func() {
		g.eachSum(g.rows, func(i, v int) { g.fmlaByLane(g.sum(i, v), 0, 0, 0) })
	})
	g.op("RET")
}

// search loads the parameter x into V0 and V1, four entries at a time, and
// returns the largest magnitude that visit leaves in two registers from found on.
// It relies on FMAXNM, which returns its other operand for a quiet NaN.
func (g *neon) search(found int, visit func()) {
	g.zero(2)
	g.zero(3)
	g.op("MOVD x_len+%d(FP), R8", g.offsets["x"]+word)
	g.op("LSR $2, R8")
	g.loop("round", 8, func() {
		g.op("VLD1 (R0), [V0.D2, V1.D2]")
		visit()
		for v := range 2 {
			g.op("WORD $0x%08X // FABS V%d.2D, V%d.2D", opFABS|uint32((found+v)<<5|v), v, found+v)
			g.binary("FMAXNM", opFMAXNM, 2+v, 2+v, v)
		}
		g.op("ADD $%d, R0", 4*word)
	})
	g.binary("FMAXNM", opFMAXNM, 2, 2, 3)
	g.binary("FMAXNMP", opFMAXNMP, 2, 2, 2)
	g.op("FMOVD F2, ret+%d(FP)", g.offsets["ret"])
	g.op("RET")
}

func (g *neon) absMax() {
	g.begin("absMax", "x")
	g.search(0, func() {})
}

// eliminate goes through the other columns from the last to the first, which it then searches.
func (g *neon) eliminate() {
	g.begin("eliminate", "x", "by", "u", "*stride")
	g.op("MOVD u_len+%d(FP), R4", g.offsets["u"]+word)
	g.op("MUL R3, R4, R5")
	g.op("SUB $%d, R2", word)
	g.op("VDUP R1, V6.D2")
	g.zero(4)
	g.zero(5)
	g.search(4, func() {
		g.binary("FMUL", opFMUL, 0, 0, 6)
		g.binary("FMUL", opFMUL, 1, 1, 6)
		g.op("VST1 [V0.D2, V1.D2], (R0)")
		g.op("MOVD R4, R6")
		g.op("ADD R5, R0, R7")
		g.loop("column", 6, func() {
			g.op("ADD R6<<3, R2, R9")
			g.op("VLD1R (R9), [V7.D2]")
			g.op("VLD1 (R7), [V4.D2, V5.D2]")
			g.binary("FMLS", opFMLS, 4, 0, 7)
			g.binary("FMLS", opFMLS, 5, 1, 7)
			g.op("VST1 [V4.D2, V5.D2], (R7)")
			g.op("SUB R3, R7")
		})
	})
}

func (g *neon) prefetch() {
	g.begin("prefetch", "x")
	g.op("MOVD x_len+%d(FP), R1", g.offsets["x"]+word)
	g.op("ADD $%d, R1", line/word-1)
	g.op("LSR $3, R1")
	g.loop("line", 1, func() {
		g.op("PRFM (R0), PLDL1KEEP")
		g.op("ADD $%d, R0", line)
	})
	g.op("RET")
}
