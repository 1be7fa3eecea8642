package schema

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/column"
)

// texts converts strings of any layout.
func (job cast) texts(zone *time.Location) (arrow.Array, error) {
	textAt := job.from.(interface{ Value(i int) string }).Value
	if KindOf(job.to.Type) == KindString {
		return job.strings(func(i int) []byte {
			text := textAt(i)
			return unsafe.Slice(unsafe.StringData(text), len(text))
		})
	}
	parse := TextParser(job.to.Type, zone)
	return job.build(func(scratch []byte, i int) ([]byte, error) { return parse(scratch, textAt(i)) })
}

// byteStrings converts binary arrays of any layout.
func (job cast) byteStrings() (arrow.Array, error) {
	bytesAt := job.from.(interface{ Value(i int) []byte }).Value
	fixed, toFixed := job.as.(*arrow.FixedSizeBinaryType)
	switch k := KindOf(job.to.Type); {
	case job.sameType():
		return job.share(), nil
	case k == KindString && job.from.DataType().ID() != arrow.FIXED_SIZE_BINARY: // a UUID's bytes are not its text
		return job.strings(bytesAt)
	case k != KindBinary && !toFixed:
		return nil, cannotHold(job.to, job.from)
	}
	return job.build(func(_ []byte, i int) ([]byte, error) {
		value := bytesAt(i)
		if toFixed && len(value) != fixed.ByteWidth {
			return nil, job.to.misfit(fmt.Sprintf("0x%.24x", value), fmt.Errorf("it has %d bytes", len(value)))
		}
		return value, nil
	})
}

// strings converts to a string column, which holds only UTF-8.
func (job cast) strings(bytesAt func(i int) []byte) (out arrow.Array, err error) {
	if id := job.from.DataType().ID(); id == arrow.STRING || id == arrow.BINARY {
		out = job.share()
	} else if out, err = job.build(func(_ []byte, i int) ([]byte, error) { return bytesAt(i), nil }); err != nil {
		return nil, err
	}
	if allUTF8(column.Offsets(out), column.Bytes(out)) {
		return out, nil
	}
	for i := range out.Len() {
		if job.valid.has(i) && !utf8.Valid(bytesAt(i)) {
			out.Release()
			return nil, job.to.errorAt(i, job.to.misfit(fmt.Sprintf("%.20q", bytesAt(i)), errors.New("it is not UTF-8")))
		}
	}
	return out, nil
}

// allUTF8 checks all the strings at once: they are valid if they are together,
// and none starts in the middle of a character.
func allUTF8(offsets []int32, data []byte) bool {
	data = data[:offsets[len(offsets)-1]]
	if isASCII(data[offsets[0]:]) {
		return true
	}
	for _, start := range offsets {
		if int(start) < len(data) && !utf8.RuneStart(data[start]) {
			return false
		}
	}
	return utf8.Valid(data[offsets[0]:])
}

func isASCII(data []byte) bool {
	word := binary.LittleEndian.Uint64
	for ; len(data) >= 32; data = data[32:] {
		if (word(data)|word(data[8:])|word(data[16:])|word(data[24:]))&0x8080808080808080 != 0 {
			return false
		}
	}
	return !slices.ContainsFunc(data, func(b byte) bool { return b >= utf8.RuneSelf })
}
