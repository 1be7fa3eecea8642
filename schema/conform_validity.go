package schema

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// validity tells which cells of an array count. Arrow lets anything lie under a
// null, and under a null parent, so those cells are never judged.
type validity struct {
	bits  []byte // from bit 0; unused if there are no nulls
	nulls int
}

func (v validity) has(i int) bool { return v.nulls == 0 || bitutil.BitIsSet(v.bits, i) }

func validityOfBits(bits []byte, n int) validity {
	return validity{bits, n - bitutil.CountSetBits(bits, 0, n)}
}

func newBits(n int) []byte { return make([]byte, (n+7)/8) }

// and returns v without the cells that are null in arr.
func (v validity) and(arr arrow.Array) validity {
	if arr.NullN() == 0 {
		return v
	}
	bits := newBits(arr.Len())
	if own := arr.NullBitmapBytes(); len(own) > 0 { // an array of the null type has none
		bitutil.CopyBitmap(own, arr.Data().Offset(), arr.Len(), bits, 0)
	}
	if v.nulls > 0 {
		for i := range bits {
			bits[i] &= v.bits[i]
		}
	}
	return validityOfBits(bits, arr.Len())
}

// relabel returns the memory of arr as type t, with v's nulls, which include its
// own. The caller releases it.
func relabel(arr arrow.Array, t arrow.DataType, v validity) arrow.Array {
	data := arr.Data()
	buffers := data.Buffers()
	if v.nulls != arr.NullN() {
		bits := newBits(data.Offset() + data.Len())
		bitutil.CopyBitmap(v.bits, 0, data.Len(), bits, data.Offset())
		buffers = append([]*memory.Buffer{memory.NewBufferBytes(bits)}, buffers[1:]...)
	}
	relabelled := array.NewData(t, data.Len(), buffers, data.Children(), v.nulls, data.Offset())
	defer relabelled.Release()
	return array.MakeFromData(relabelled)
}

func releaseArrays(arrays []arrow.Array) {
	for _, arr := range arrays {
		if arr != nil {
			arr.Release()
		}
	}
}
