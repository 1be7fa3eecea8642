package column

import "github.com/apache/arrow-go/v18/arrow/bitutil"

// Truncate takes back every cell after the first n.
func (b *Builder) Truncate(n int) {
	if n == b.length {
		return
	}
	b.nulls -= b.length - n - bitutil.CountSetBits(b.valid, n, b.length-n)
	b.valid = truncateBits(b.valid, n)
	switch b.layout {
	case variable:
		b.offsets, b.data = b.offsets[:n+1], b.data[:b.offsets[n]]
	case bits:
		b.data = truncateBits(b.data, n)
	default:
		b.data = b.data[:n*b.width]
	}
	b.length = n
}

func truncateBits(bitmap []byte, n int) []byte {
	if n%8 != 0 {
		bitmap[n/8] &= 1<<(n%8) - 1
	}
	return bitmap[:(n+7)/8]
}
