package datatype

// Copy copies all of src's elements to the first elements of dst, straight
// from one layout to the other, and returns the number of bytes. If dst does
// not [Buffer.Accept] src's signature, it returns that error and writes
// nothing.
//
// The two may share memory if they are the same buffer, have no byte in common
// or are both contiguous. Otherwise the values that dst gets are unspecified.
func Copy(dst, src Buffer) (int, error) {
	if dst.typ == nil && src.typ == nil && dst.basic == src.basic && src.size <= dst.size {
		to, _ := dst.Bytes()
		from, _ := src.Bytes()
		return copy(to, from), nil
	}
	return copyDerived(dst, src)
}

// copyDerived keeps its two cursors out of the frame of a plain Copy.
func copyDerived(dst, src Buffer) (int, error) {
	if err := dst.Accept(src.Signature()); err != nil {
		return 0, err
	}
	to, from := dst.Cursor(), src.Cursor()
	return to.CopyFrom(&from, src.size), nil
}

// CopyFrom copies up to limit bytes from src's next data to c's, straight from
// one layout to the other. It moves both cursors and returns the number of
// bytes. It is the resumable form of [Copy], and like [Cursor.Unpack] it leaves
// the check of the signature to [Buffer.Accept].
func (c *Cursor) CopyFrom(src *Cursor, limit int) int {
	total := min(limit, c.Remaining(), src.Remaining())
	if total <= 0 {
		return 0
	}
	if _, ok := src.buf.Bytes(); ok {
		return c.Unpack(src.Next(total))
	}
	if _, ok := c.buf.Bytes(); ok {
		return src.Pack(c.Next(total))
	}
	_, toMem := c.buf.open()
	_, fromMem := src.buf.open()
	mover := newCopier(total)
	for left := total; left > 0; {
		size := min(left, c.peek(), src.peek())
		toCount, toStride := c.pieces(size)
		fromCount, fromStride := src.pieces(size)
		count := min(toCount, fromCount, left/size)
		to, from := blocksIn(toMem, c.strip.at, toStride, count, size), blocksIn(fromMem, src.strip.at, fromStride, count, size)
		mover.copyBlocks(to, from, count, size)
		c.skip(count, size)
		src.skip(count, size)
		left -= count * size
	}
	mover.finish()
	return total
}
