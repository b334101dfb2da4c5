package main

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A prefetch of the wrong address changes no result. These bytes are checked with llvm-mc.
func TestSpellingOfClaims(t *testing.T) {
	for want, m := range map[string]operand.Mem{
		"410f0d8c2280010000": {Base: reg.R10, Disp: 0x180},
		"400f0d8c2500000000": {Base: reg.RBP},
		"420f0d8ce800feffff": {Base: reg.RAX, Index: reg.R13, Scale: 8, Disp: -0x200},
		"410f0d8c3c00100000": {Base: reg.R12, Index: reg.RDI, Scale: 1, Disp: 0x1000},
	} {
		f := &ir.Function{Nodes: []ir.Node{&ir.Instruction{Opcode: prefetchW, Operands: []operand.Op{m}}}}
		spellClaims(f)
		var code []byte
		for _, i := range f.Instructions() {
			code, _ = binary.Append(code, binary.LittleEndian, i.Operands[0])
		}
		if got := fmt.Sprintf("%x", code); got != want {
			t.Errorf("%s is spelt %s, want %s", m.Asm(), got, want)
		}
	}
}
