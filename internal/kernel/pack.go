package kernel

// PackedRows returns m rounded up to whole micro-panels of A.
func (s Shape) PackedRows(m int) int { return (m + s.Rows - 1) / s.Rows * s.Rows }

// PackedCols returns n rounded up to whole micro-panels of B.
func (s Shape) PackedCols(n int) int { return (n + s.Cols - 1) / s.Cols * s.Cols }

// PackA packs an m×k matrix whose columns are contiguous and srcCol apart. It
// reads and writes PackedRows(m) rows.
func (kn *Kernel) PackA(m, k int, dst, src []float64, srcCol int) {
	if m <= 0 || k <= 0 {
		return
	}
	m = kn.PackedRows(m)
	_, _ = dst[m*k-1], src[(k-1)*srcCol+m-1]
	for i := 0; i < m; i += kn.Rows {
		kn.moveA(k, dst[i*k:], kn.Rows, src[i:], srcCol)
	}
}

// PackRow stores row as row i of b, with zeros up to a whole tile's width.
func (kn *Kernel) PackRow(b Tiles, i int, row []float64) {
	tiles, dst := len(row)/kn.Cols, b.Data[i*b.Row:]
	if tiles > 0 {
		_ = dst[(tiles-1)*b.Tile+kn.Cols-1]
		kn.moveB(tiles, dst, b.Tile, row, kn.Cols)
	}
	if rest := row[tiles*kn.Cols:]; len(rest) > 0 {
		last := dst[tiles*b.Tile:][:kn.Cols]
		clear(last[copy(last, rest):])
	}
}

// UnpackRow fills row from row i of b.
func (kn *Kernel) UnpackRow(row []float64, b Tiles, i int) {
	tiles, src := len(row)/kn.Cols, b.Data[i*b.Row:]
	if tiles > 0 {
		_ = src[(tiles-1)*b.Tile+kn.Cols-1]
		kn.moveB(tiles, row, kn.Cols, src, b.Tile)
	}
	if rest := row[tiles*kn.Cols:]; len(rest) > 0 {
		copy(rest, src[tiles*b.Tile:][:len(rest)])
	}
}

// Transpose writes the transpose of the row-major m×n matrix src to dst.
// Meanwhile it prefetches as many entries of ahead, in order, which memory
// delivers faster than the scattered lines that a transpose writes.
func (kn *Kernel) Transpose(m, n int, dst []float64, dstRow int, src []float64, srcRow int, ahead []float64) {
	if m <= 0 || n <= 0 {
		return
	}
	_, _ = dst[(n-1)*dstRow+m-1], src[(m-1)*srcRow+n-1]
	whole := n / block * block
	for i := 0; i < m; i += block {
		rows, first := min(block, m-i), 0
		kn.prefetch(ahead[min(i*n, len(ahead)):min((i+rows)*n, len(ahead))])
		if rows == block && whole > 0 {
			kn.transpose(whole/block, dst[i:], dstRow, src[i*srcRow:], srcRow)
			first = whole
		}
		if first < n {
			transposeEntries(rows, n-first, dst[first*dstRow+i:], dstRow, src[i*srcRow+first:], srcRow)
		}
	}
}
