package ingest

import (
	"encoding/binary"
	"unsafe"
)

// stopsWindow is how many bytes one call of findStops looks at.
const stopsWindow = 64

// findStops returns a bit for each of the first bytes of text that may end a field
// without quotes: the delimiter, the control characters up to CR, and what lies past
// the end. It compares eight bytes at a time, without a branch.
func findStops(text string, delimiter byte) (stops uint64) {
	const ones, low7, high = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
	var window *[stopsWindow]byte
	if len(text) >= stopsWindow {
		window = (*[stopsWindow]byte)(unsafe.Slice(unsafe.StringData(text), stopsWindow))
	} else {
		window = new([stopsWindow]byte)
		copy(window[:], text)
	}
	delimiters := ones * uint64(delimiter)
	for i := 0; i < stopsWindow; i += 8 {
		word := binary.LittleEndian.Uint64(window[i:])
		differs := word ^ delimiters
		// Each sum carries into a byte's high bit unless the byte is a stop.
		ordinary := (differs&low7 + low7 | differs) & (word&low7 + ones*(0x7f-'\r') | word)
		// The product gathers the eight high bits in its top byte.
		stops = stops>>8 | (high&^ordinary)*0x0002040810204081&(0xff<<56)
	}
	return stops
}
