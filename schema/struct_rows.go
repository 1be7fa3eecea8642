package schema

import (
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/column"
)

// chunkRows is how many structs are worked on together, a column at a time. That
// many stay in the processor's cache from one column to the next.
const chunkRows = 256

// Encoder turns structs into batches. It is safe for concurrent use.
type Encoder[T any] struct {
	rows   codec
	fields []Field
	schema *arrow.Schema
}

// NewEncoder binds the fields of T, a struct or a pointer to one, to the columns
// of s: by ID where a tag pins one, and else by name. Every field needs a column,
// and every required column a field or a default; the other columns have their
// [WriteDefault], or are null.
func NewEncoder[T any](s *Schema) (*Encoder[T], error) {
	rows, err := bindRows[T](binder{}, s)
	if err != nil {
		return nil, err
	}
	e := &Encoder[T]{rows, s.Fields(), ToArrow(s)}
	if _, err := e.Encode(nil); err != nil {
		return nil, fmt.Errorf("%s: %w", reflect.TypeFor[T](), err)
	}
	return e, nil
}

// Encode returns a copy of rows as a batch in the encoder's schema. A value that
// does not fit is a [*ValueError]. Times are cut to their column's resolution.
// Releasing the batch lets a later one reuse its memory.
func (e *Encoder[T]) Encode(rows []T) (arrow.RecordBatch, error) {
	b := e.NewBuffer(len(rows))
	b.Add(rows)
	return b.Finish()
}

// A Buffer is [Encoder.Encode] for rows that come a few at a time. It is for one
// goroutine.
type Buffer[T any] struct {
	encoder  *Encoder[T]
	gatherer gatherer
	pointers []unsafe.Pointer
	err      error
}

// NewBuffer returns an empty buffer with room for about capacity rows.
func (e *Encoder[T]) NewBuffer(capacity int) *Buffer[T] {
	return &Buffer[T]{encoder: e, gatherer: e.rows.gather(capacity)}
}

// Add copies rows. One that does not fit fails the whole buffer, when it is
// finished; [Encoder.Measure] can tell beforehand.
func (b *Buffer[T]) Add(rows []T) {
	if b.err == nil {
		b.err = inChunks(rows, &b.pointers, func(_ []T, at places, _ int) error { return b.gatherer.add(at) })
	}
}

// Finish returns the rows as a batch. The buffer must not be used again.
func (b *Buffer[T]) Finish() (arrow.RecordBatch, error) {
	if b.err != nil {
		return nil, b.err
	}
	e, gathered := b.encoder, b.gatherer.finish().(*array.Struct)
	defer gathered.Release()
	for row := 0; gathered.NullN() > 0; row++ {
		if gathered.IsNull(row) {
			return nil, target{fullName: e.rows.column.(*StructType).FieldList[0].Name}.errorAt(row, errNilRow)
		}
	}
	given := gathered.DataType().(*arrow.StructType).Fields()
	columns, err := conformer{zone: time.UTC}.fields(target{}, e.fields, given, gathered.Field, gathered.Len(), validity{})
	if err != nil {
		return nil, err
	}
	defer releaseArrays(columns)
	return array.NewRecordBatch(e.schema, columns, int64(gathered.Len())), nil
}

// Decoder turns batches into structs. It is safe for concurrent use.
type Decoder[T any] struct {
	rows codec
}

// NewDecoder binds the fields of T to the columns of s, as [NewEncoder] does.
// Since s may be a few selected columns, fields that have none stay zero, and
// columns that have no field are left out.
func NewDecoder[T any](s *Schema) (*Decoder[T], error) {
	rows, err := bindRows[T](binder{partial: true}, s)
	if err != nil {
		return nil, err
	}
	return &Decoder[T]{rows}, nil
}

// Decode appends the rows of b, a batch in the decoder's schema, to dst. A value
// that its field cannot hold, such as a null in an int, is a [*ValueError].
//
// The rows outlive b. The strings of one column share an allocation, so clone one
// that is kept long after its neighbours.
func (d *Decoder[T]) Decode(dst []T, b arrow.RecordBatch) ([]T, error) {
	n, c := int(b.NumRows()), conformer{zone: time.UTC, decoding: true}
	columns, err := c.fields(target{}, Children(d.rows.readAs), b.Schema().Fields(), b.Column, n, validity{})
	if err != nil {
		return dst, err
	}
	defer releaseArrays(columns)
	conformed := column.New(ArrowType(d.rows.readAs), n, 0, [][]byte{nil}, columns...)
	defer conformed.Release()
	store, grown := d.rows.scatter(conformed), slices.Grow(dst, n)[:len(dst)+n]
	err = inChunks(grown[len(dst):], new([]unsafe.Pointer), func(chunk []T, at places, from int) error {
		clear(chunk)
		return store(at, from)
	})
	if err != nil {
		return dst, err
	}
	return grown, nil
}

// ProjectionOf returns the columns of s that T has fields for, at every depth. A
// field that has no column is an error.
func ProjectionOf[T any](s *Schema) (*Schema, error) {
	rows, err := bindRows[T](binder{}, s)
	if err != nil {
		return nil, err
	}
	return partOf(s, iceberg.NewSchema(s.ID, Children(rows.column)...)), nil
}

func bindRows[T any](b binder, s *Schema) (codec, error) {
	t, err := rowType[T]()
	if err != nil {
		return codec{}, err
	}
	rows, err := b.bind(reflect.TypeFor[T](), target{Field: Field{Type: new(s.AsStruct())}, of: s})
	if err != nil {
		return codec{}, fmt.Errorf("%s: %w", t, err)
	}
	return rows, nil
}

// inChunks keeps the addresses in room, which it grows as needed.
func inChunks[T any](rows []T, room *[]unsafe.Pointer, visit func(chunk []T, at places, from int) error) error {
	if n := min(len(rows), chunkRows); len(*room) < n {
		*room = make([]unsafe.Pointer, n)
	}
	pointers := *room
	defer clear(pointers[:min(len(rows), chunkRows)]) // or room would keep the rows alive
	for from := 0; from < len(rows); from += chunkRows {
		chunk := rows[from:min(from+chunkRows, len(rows))]
		for i := range chunk {
			pointers[i] = unsafe.Pointer(&chunk[i])
		}
		if err := visit(chunk, places{pointers: pointers[:len(chunk)]}, from); err != nil {
			return err
		}
	}
	return nil
}
