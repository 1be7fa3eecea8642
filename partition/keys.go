package partition

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// A Keyer gives each row a key, such that comparing keys as bytes brings the
// rows of a partition together and puts them in a sort order. It is safe for
// concurrent use.
type Keyer struct{ fields []keyField }

type keyField struct {
	splitField
	descending, nullsLast bool
}

// NewKeyer returns a keyer for batches in s, or why they cannot be put in that
// order. The spec may be nil.
func NewKeyer(spec *Spec, order SortOrder, s *schema.Schema) (*Keyer, error) {
	k := new(Keyer)
	if spec != nil {
		splitter, err := NewSplitter(spec, s)
		if err != nil {
			return nil, err
		}
		for _, f := range splitter.fields {
			k.fields = append(k.fields, keyField{splitField: f})
		}
	}
	for _, f := range order.Fields {
		if isVoid(f.Transform) {
			continue
		}
		source, ok := schema.FindID(s, f.SourceID)
		if !ok {
			return nil, fmt.Errorf("cannot sort: %w with field ID %d", schema.ErrNoColumn, f.SourceID)
		}
		fn, err := compile(f.Transform, source.Type)
		if err != nil {
			return nil, fmt.Errorf("cannot sort by column %q: %w", source.FullName, err)
		}
		if fn.result.IsFloat() {
			fn.single = keepValue // NaNs share a partition, but sort by their sign
		}
		k.fields = append(k.fields, keyField{splitField{function: fn, column: source, purpose: "sorted"}, f.Descending, f.NullsLast})
	}
	return k, nil
}

// Keys returns the key of each row of b.
func (k *Keyer) Keys(b arrow.RecordBatch) (*array.Binary, error) {
	n := int(b.NumRows())
	columns := make([]keyColumn, len(k.fields))
	for i := range columns {
		f := &k.fields[i]
		columns[i] = keyColumn{sourceColumn: newSourceColumn(&f.splitField, b), field: f}
		if f.whole != nil {
			columns[i].integers = make([]int64, min(n, chunkRows))
		}
	}
	offsets, keys := make([]int32, n+1), make([]byte, 0, n*9*len(columns))
	for row := range n {
		for i := range columns {
			var fits bool
			if keys, fits = columns[i].appendKey(keys, row); !fits {
				return nil, columns[i].firstMisfit(row)
			}
		}
		if len(keys) > math.MaxInt32 {
			return nil, errors.New("the values to sort by are too long: their keys pass 2 GiB in one batch")
		}
		offsets[row+1] = int32(len(keys))
	}
	return column.New(arrow.BinaryTypes.Binary, n, 0, [][]byte{nil, arrow.GetBytes(offsets), keys}).(*array.Binary), nil
}

// keyColumn is the state of one field while the keys of a batch are made.
type keyColumn struct {
	*sourceColumn
	field    *keyField
	integers []int64 // the results for the current chunk of rows
}

// A field's part of a key starts with one of these.
const markNullFirst, markValue, markNullLast = 0, 1, 2

// appendKey takes rows in turn. It fails if this row's result, or that of one
// soon after it, does not fit.
func (c *keyColumn) appendKey(key []byte, row int) (_ []byte, fits bool) {
	if c.whole != nil && row%chunkRows == 0 {
		chunk := c.integers[:min(chunkRows, c.arr.Len()-row)]
		if c.load(chunk, row); !c.whole(chunk) {
			return nil, false
		}
	}
	v := c.cells.At(row)
	switch {
	case v == nil && c.field.nullsLast:
		return append(key, markNullLast), true
	case v == nil:
		return append(key, markNullFirst), true
	}
	key = append(key, markValue)
	start := len(key)
	if c.whole != nil {
		key = appendIntegerKey(key, c.result, c.integers[row%chunkRows])
	} else if v, fits = c.single(c.scratch[:0], v); fits {
		key = appendValueKey(key, c.result, v)
	} else {
		return nil, false
	}
	if c.field.descending {
		for i := start; i < len(key); i++ {
			key[i] = ^key[i]
		}
	}
	return key, true
}

func appendIntegerKey(key []byte, k schema.Kind, n int64) []byte {
	if k == schema.KindInt || k == schema.KindDate {
		return binary.BigEndian.AppendUint32(key, uint32(n)^1<<31)
	}
	return binary.BigEndian.AppendUint64(key, uint64(n)^1<<63)
}

func appendValueKey(key []byte, k schema.Kind, v schema.Value) []byte {
	switch k {
	case schema.KindString, schema.KindBinary:
		return appendTextKey(key, v)
	case schema.KindInt:
		return appendIntegerKey(key, k, v.Int())
	case schema.KindFloat, schema.KindDouble:
		magnitude := int64(math.Float64bits(v.Float()) & math.MaxInt64)
		if v.IsNaN(k) {
			magnitude = math.MaxInt64
		}
		if int8(v[len(v)-1]) < 0 {
			magnitude = ^magnitude
		}
		return appendIntegerKey(key, k, magnitude)
	case schema.KindDecimal:
		n := v.Decimal()
		return binary.BigEndian.AppendUint64(appendIntegerKey(key, k, n.HighBits()), n.LowBits())
	default: // of one length, and in order as they are
		return append(key, v...)
	}
}

// appendTextKey ends the text with two zeros, which sort before any way in which
// it could go on: a zero inside it becomes 00 FF.
func appendTextKey(key, text []byte) []byte {
	for {
		before, after, hasZero := bytes.Cut(text, []byte{0})
		if !hasZero {
			return append(append(key, text...), 0, 0)
		}
		key, text = append(append(key, before...), 0, 0xFF), after
	}
}
