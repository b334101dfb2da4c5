package datatype

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
)

// Signature stands for the sequence of basic elements in a message. It has a
// fixed size and no pointers, so it fits in a message header. Signatures are
// equal under == when their sequences are. The zero Signature is that of an
// empty message.
type Signature struct {
	size int
	// For elements of one type, hash is 0 and first is that type. Otherwise
	// hash has mixedBit set, and first and second hold two runs of a head each.
	hash          uint64
	first, second uint64
}

const mixedBit = 1 << 63

// SignatureSize is the length of an encoded [Signature].
const SignatureSize = 32

// Signature returns the signature of all the buffer's data.
func (b Buffer) Signature() Signature {
	if b.size == 0 {
		return Signature{}
	}
	if b.basic != 0 {
		return Signature{size: b.size, first: uint64(b.basic)}
	}
	return b.typ.root.signature(b.size)
}

// SignatureOf returns the signature of count items of type t.
func SignatureOf(count int, t Type) (Signature, error) {
	var b builder
	root := b.layoutOf(t).root
	size := b.mul(b.count("count", count), root.size)
	if size == 0 {
		return Signature{}, b.err
	}
	return root.signature(size), nil
}

// Accept reports whether a message with the given signature can be received
// into b: its elements must be b's first elements, and b must be
// [Buffer.Writable]. Otherwise the error is a [*MismatchError] or ErrOverlap.
func (b Buffer) Accept(sent Signature) error {
	if b.typ == nil && sent.hash == 0 && sent.first == uint64(b.basic) && sent.size <= b.size {
		return nil
	}
	return b.accept(sent)
}

func (b Buffer) accept(sent Signature) error {
	if sent.size > 0 && (sent.size > b.size || b.Type().layout().root.signature(sent.size) != sent) {
		return &MismatchError{Sent: sent, Expected: b.Signature()}
	}
	return b.Writable()
}

// signature returns the signature of the first size > 0 bytes of an array of
// n, or the zero Signature if they end within an element.
func (n *node) signature(size int) Signature {
	basic := n.basic
	if basic == 0 {
		s, whole := n.prefix(size)
		if !whole {
			return Signature{}
		}
		runs := s.head.runs
		if runs[1] != 0 {
			return Signature{size, s.hash[0] | mixedBit, uint64(runs[0]) | uint64(runs[1])<<32, uint64(runs[2]) | uint64(runs[3])<<32}
		}
		basic = runs[0].basic()
	}
	if size&(basic.Size()-1) != 0 {
		return Signature{}
	}
	return Signature{size: size, first: uint64(basic)}
}

// prefix summarizes the first size bytes of an array of n, and reports whether
// they end with a whole element.
func (n *node) prefix(size int) (s sequence, whole bool) {
	s = n.sequence.times(size / n.size)
	if size %= n.size; size == 0 || n.isLeaf() {
		return s, size == 0
	}
	last := n.partAt(size)
	for _, p := range n.parts[:last] {
		s = s.then(p.elem.sequence.times(p.count))
	}
	rest, whole := n.parts[last].elem.prefix(size - n.parts[last].start)
	return s.then(rest), whole
}

// Size returns the bytes of data in the message.
func (s Signature) Size() int { return s.size }

// Encode writes the signature into the first SignatureSize bytes of dst.
func (s Signature) Encode(dst []byte) {
	_ = dst[SignatureSize-1]
	binary.LittleEndian.PutUint64(dst, uint64(s.size))
	binary.LittleEndian.PutUint64(dst[8:], s.hash)
	binary.LittleEndian.PutUint64(dst[16:], s.first)
	binary.LittleEndian.PutUint64(dst[24:], s.second)
}

var errSignature = invalidf("malformed signature")

// DecodeSignature reads what [Signature.Encode] wrote at the start of src.
func DecodeSignature(src []byte) (Signature, error) {
	if len(src) < SignatureSize {
		return Signature{}, errSignature
	}
	size := binary.LittleEndian.Uint64(src)
	s := Signature{int(size), binary.LittleEndian.Uint64(src[8:]), binary.LittleEndian.Uint64(src[16:]), binary.LittleEndian.Uint64(src[24:])}
	if size > maxBytes || !s.wellFormed() {
		return Signature{}, errSignature
	}
	return s, nil
}

func (s Signature) wellFormed() bool {
	basic := Basic(s.first)
	switch {
	case s.size == 0:
		return s == Signature{}
	case s.hash != 0:
		return s.hash&mixedBit != 0
	}
	return s.first <= math.MaxUint8 && s.second == 0 && basicLayouts[basic] != nil && s.size&(basic.Size()-1) == 0
}

// String lists the elements, as in "[int32, 6×float64]". A long list is cut
// short, and ends with its size and hash.
func (s Signature) String() string {
	if s.size == 0 {
		return "[]"
	}
	if basic := Basic(s.first); s.hash == 0 {
		return "[" + counted(s.size/basic.Size(), basic) + "]"
	}
	var words []string
	shown := 0
	for _, r := range [...]run{run(s.first), run(s.first >> 32), run(s.second), run(s.second >> 32)} {
		if r == 0 {
			break
		}
		word := counted(r.count(), r.basic())
		if r.count() == maxRunCount {
			word = "≥" + word
		}
		words = append(words, word)
		shown += r.count() * r.basic().Size()
	}
	if shown != s.size {
		words = append(words, fmt.Sprintf("… %d bytes in all, hash %016x", s.size, s.hash&^mixedBit))
	}
	return "[" + strings.Join(words, ", ") + "]"
}

func counted(count int, b Basic) string {
	if count == 1 {
		return b.String()
	}
	return fmt.Sprintf("%d×%v", count, b)
}

// run is a stretch of elements of one type: the type in the low byte, and
// above it a count that stops at maxRunCount.
type run uint32

const maxRunCount = 1<<24 - 1

func newRun(count int, b Basic) run { return run(min(count, maxRunCount))<<8 | run(b) }
func (r run) basic() Basic          { return Basic(r) }
func (r run) count() int            { return int(r >> 8) }

// head is the first runs of a sequence, kept so that errors can show them.
type head struct {
	runs [4]run
	used uint8
	more bool // further runs follow
}

func headOf(b Basic) head { return head{runs: [4]run{newRun(1, b)}, used: 1} }

// then returns the head of h's sequence followed by that of next.
func (h head) then(next head) head {
	if h.more {
		return h
	}
	for _, r := range next.runs[:next.used] {
		switch {
		case h.used > 0 && h.runs[h.used-1].basic() == r.basic():
			h.runs[h.used-1] = newRun(h.runs[h.used-1].count()+r.count(), r.basic())
		case int(h.used) < len(h.runs):
			h.runs[h.used] = r
			h.used++
		default:
			h.more = true
			return h
		}
	}
	h.more = next.more
	return h
}
