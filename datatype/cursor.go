package datatype

import "fmt"

// Cursor is a position in a buffer's packed form. It can stop and resume at
// any byte, also within an element, and it never allocates. A copy of a Cursor
// moves on its own. The zero Cursor is at the end of an empty buffer.
type Cursor struct {
	buf   Buffer
	pos   int
	strip strip // where pos lies in memory, if strip.left > 0
}

// strip is a series of evenly spaced blocks in memory, part-way through one.
type strip struct {
	at, left      int // the offset of the next byte, and the bytes left in its block
	block, stride int // the size of a block, and the bytes from one to the next
	blocks        int // how many follow this one
}

// Cursor returns a cursor at the start of the buffer.
func (b Buffer) Cursor() Cursor { return Cursor{buf: b} }

// Offset returns the bytes of data before the cursor.
func (c *Cursor) Offset() int { return c.pos }

// Remaining returns the bytes of data after the cursor.
func (c *Cursor) Remaining() int { return c.buf.size - c.pos }

// SeekTo moves the cursor to a byte offset in the packed form. The cost does
// not depend on the distance.
func (c *Cursor) SeekTo(offset int) error {
	if offset < 0 || offset > c.buf.size {
		return fmt.Errorf("%w: offset %d in %d bytes", ErrBounds, offset, c.buf.size)
	}
	c.pos, c.strip.left = offset, 0
	return nil
}

// Pack copies the next data from the buffer to dst, until either ends, and
// returns the number of bytes.
func (c *Cursor) Pack(dst []byte) int { return c.move(dst, false) }

// Unpack copies src to the buffer's next data, until either ends, and returns
// the number of bytes. Packed bytes carry no signature: the receiver of a
// message calls [Buffer.Accept] first, which also refuses an overlap.
func (c *Cursor) Unpack(src []byte) int { return c.move(src, true) }

// move packs into the stream, or unpacks from it.
func (c *Cursor) move(stream []byte, unpack bool) int {
	stream = stream[:min(len(stream), c.Remaining())]
	switch data, contiguous := c.buf.Bytes(); {
	case contiguous && unpack:
		copy(data[c.pos:], stream)
	case contiguous:
		copy(stream, data[c.pos:])
	default:
		all, mem := c.buf.open()
		t := transfer{mem, unpack, newCopier(len(stream))}
		t.part(&all, 0, c.pos, stream)
		t.finish()
	}
	c.pos, c.strip.left = c.pos+len(stream), 0
	return len(stream)
}

// Next returns the next run of data that is contiguous in memory, up to limit
// bytes of it, and moves past it. The result is the buffer's own memory, to
// read or write in place. It is empty only at the end, or if limit < 1.
func (c *Cursor) Next(limit int) []byte {
	if limit = min(limit, c.Remaining()); limit <= 0 {
		return nil
	}
	if c.buf.typ == nil {
		data, _ := c.buf.Bytes()
		c.pos += limit
		return data[c.pos-limit : c.pos : c.pos]
	}
	at, n := c.advance(limit)
	_, mem := c.buf.open()
	return mem[at : at+n : at+n]
}

// NextElements is [Cursor.Next] for runs of one basic type, which it returns
// too. The run holds whole elements if the cursor is at the start of one and
// limit does not cut one. It need not be aligned.
func (c *Cursor) NextElements(limit int) (Basic, []byte) {
	basic, size := c.buf.RunAt(c.pos)
	return basic, c.Next(min(limit, size))
}

// peek returns the length of the next run. There must be one.
func (c *Cursor) peek() int {
	if c.strip.left == 0 {
		all, _ := c.buf.open()
		c.strip = all.locate(c.pos)
	}
	return c.strip.left
}

// advance moves past the next run, or limit bytes of it, and returns its offset
// from the origin and its length.
func (c *Cursor) advance(limit int) (at, n int) {
	n = min(limit, c.peek())
	at = c.strip.at
	c.skip(1, n)
	return at, n
}

// pieces tells how many pieces of size ≤ peek() bytes lie evenly spaced from
// the cursor on, and at what stride.
func (c *Cursor) pieces(size int) (count, stride int) {
	s := &c.strip
	if size == s.block {
		return s.blocks + 1, s.stride
	}
	return s.left / size, size
}

// skip moves past some of those pieces.
func (c *Cursor) skip(count, size int) {
	s := &c.strip
	c.pos += count * size
	if size == s.block {
		s.at, s.blocks, count = s.at+(count-1)*s.stride, s.blocks-(count-1), 1
	}
	s.at, s.left = s.at+count*size, s.left-count*size
	if s.left == 0 && s.blocks > 0 {
		s.at, s.left, s.blocks = s.at-s.block+s.stride, s.block, s.blocks-1
	}
}

// locate returns the strip that holds the part's packed byte at pos.
func (p *part) locate(pos int) strip {
	for base := 0; ; {
		e := p.elem
		base += p.offset
		if p.dense() {
			return strip{at: base + e.lo + pos, left: p.size() - pos}
		}
		index := pos / e.size
		base, pos = base+index*p.stride, pos-index*e.size
		if e.dense {
			return strip{at: base + e.lo + pos, left: e.size - pos, block: e.size, stride: p.stride, blocks: p.count - index - 1}
		}
		p = &e.parts[e.partAt(pos)]
		pos -= p.start
	}
}
