package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
)

// strip is package low's Strip.
const strip = 48

// Package low's tiles fill the same registers as package kernel's, and have one loop each.
// AVX-512's have a second, with the prefetches that Intel's cores gain from.
var (
	lowAVX2   = tile{"AVX2", 4, 4, 24, []loop{{down: true, unroll: 4}}, fp32}
	lowAVX512 = tile{"AVX512", 8, 8, 48, []loop{{unroll: 4}, {name: "fetching", unroll: 4, fetchA: 256, fetchB: 768, fetchC: staged}}, fp32}
	lowBF16   = tile{"BF16", 8, 8, 48, lowAVX512.loops, bf16}
	lowNEON   = tile{"NEON", 2, 6, 16, []loop{{unroll: 4}}, fp32}
)

// lowRoutines are those that every FP32 tile has.
var lowRoutines = []string{"packed", "strided", "moveA", "moveB", "spin"}

// lowAMD64 generates package low's amd64 routines. BF16 changes only the update.
func lowAMD64() *output {
	out, ctx := &output{element: fp32}, build.NewContext()
	avx2, avx512, pairs := x86{ctx, lowAVX2}, x86{ctx, lowAVX512}, x86{ctx, lowBF16}
	for _, g := range []x86{avx2, avx512} {
		g.packed(g.loops[0], g.cols)
		g.strided()
		g.move("moveA", g.rows)
		g.move("moveB", g.cols)
		g.spin()
		out.installLow(g.tile, lowRoutines...)
	}
	pairs.packed(pairs.loops[0], pairs.cols)
	pairs.spin()
	pairs.pair()
	out.installLow(pairs.tile, "packed", "spin", "pair")

	for _, g := range []x86{avx512, pairs} {
		g.packed(g.loops[1], g.cols)
		out.declare(g.loops[1].suffix()+g.name, "packed")
	}
	avx2.transposeLow()
	avx2.scale()
	avx2.dotsLow()
	avx2.drawByHalves()
	avx2.weighByHalves()
	out.declare(avx2.name, "transpose", "scale", "dots", "draw", "weigh")
	avx512.draw()
	avx512.weigh()
	out.declare(avx512.name, "draw", "weigh")
	return out.compile(ctx)
}

func lowARM64() *output {
	g := neon{tile: lowNEON}
	g.product()
	out := &output{assembly: g.text.Bytes(), element: fp32}
	out.installLow(g.tile, lowRoutines...)
	return out
}

// installLow is install for package low.
func (o *output) installLow(t tile, routines ...string) {
	o.declare(t.name, routines...)
	o.beginInstall(t, routines)
	fmt.Fprintf(&o.stubs, "r.rows, r.cols, r.down = %d, %d, %t\n}\n\n", t.rows, t.cols, t.loops[0].down)
}
