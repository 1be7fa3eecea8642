package ingest

import (
	"encoding/binary"
	"unsafe"
)

// stopsWindow is how many bytes one call of findStops looks at.
const stopsWindow = 64

// findStops returns a bit for each of the first bytes of text that may end a field
// without quotes: the delimiter, the control characters up to CR, and what lies past
// the end. A byte just after one of them may be marked as well.
func findStops(text string, delimiter byte) uint64 {
	var window *[stopsWindow]byte
	if len(text) >= stopsWindow {
		window = (*[stopsWindow]byte)(unsafe.Slice(unsafe.StringData(text), stopsWindow))
	} else {
		window = new([stopsWindow]byte)
		copy(window[:], text)
	}
	d := ones * uint64(delimiter)
	return stopsIn(window[0:], d) | stopsIn(window[8:], d)<<8 | stopsIn(window[16:], d)<<16 | stopsIn(window[24:], d)<<24 |
		stopsIn(window[32:], d)<<32 | stopsIn(window[40:], d)<<40 | stopsIn(window[48:], d)<<48 | stopsIn(window[56:], d)<<56
}

const ones = 0x0101010101010101

// stopsIn compares eight bytes at once. A subtraction sets the high bit of each byte
// that is too small for it, and the product gathers those bits in its top byte.
func stopsIn(eight []byte, delimiters uint64) uint64 {
	word := binary.LittleEndian.Uint64(eight)
	differs := word ^ delimiters
	found := (differs-ones)&^differs | (word-ones*('\r'+1))&^word
	return found & (ones << 7) * 0x0002040810204081 >> 56
}
