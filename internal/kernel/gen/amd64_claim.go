package main

import (
	"encoding/binary"
	"slices"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
)

const prefetchW = "PREFETCHW"

// claim prefetches a line for writing. A plain prefetch would leave other cores
// their copies, and the store would then wait until they gave them up. Haswell
// takes the instruction for a NOP.
func (g x86) claim(m operand.Op) {
	g.Instruction(&ir.Instruction{Opcode: prefetchW, Operands: []operand.Op{m}, Inputs: []operand.Op{m}})
}

// spellClaims turns each claim into bytes, since Go's assembler lacks it. The
// registers must have been allocated. The encoding is 0F 0D /1, here always with
// a REX prefix, a SIB byte and four bytes of displacement.
func spellClaims(f *ir.Function) {
	var nodes []ir.Node
	for _, node := range f.Nodes {
		i, ok := node.(*ir.Instruction)
		if !ok || i.Opcode != prefetchW {
			nodes = append(nodes, node)
			continue
		}
		m, _ := i.Operands[0].(operand.Mem)
		base, index, scale := byte(m.Base.ID().Index()), byte(4), 0 // 4 stands for no index
		if m.Index != nil {
			index, scale = byte(m.Index.ID().Index()), slices.Index([]uint8{1, 2, 4, 8}, m.Scale)
		}
		opcode := []byte{0x40 | index>>3<<1 | base>>3, 0x0F, 0x0D, 0x8C}
		nodes = append(nodes,
			&ir.Instruction{Opcode: "LONG", Operands: []operand.Op{operand.U32(binary.LittleEndian.Uint32(opcode))}},
			&ir.Instruction{Opcode: "BYTE", Operands: []operand.Op{operand.U8(byte(scale)<<6 | index&7<<3 | base&7)}},
			&ir.Instruction{Opcode: "LONG", Operands: []operand.Op{operand.U32(m.Disp)}},
		)
	}
	f.Nodes = nodes
}
