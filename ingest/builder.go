package ingest

import (
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/merge"
	"github.com/lakekit/lakekit/schema"
)

// builder gathers one chunk's values of a field, nested or not. A whole row is a
// struct. After an error it is not used again.
type builder struct {
	table  *schema.Schema // that the field is in
	field  schema.Field
	kind   schema.Kind
	length int
	// byDefault is the field's write default, once a row has needed it.
	byDefault arrow.Array

	// A primitive has these.
	leaf  *column.Builder
	parse func(dst []byte, text string) ([]byte, error)
	value []byte
	// decode, unless nil, turns a JSON value in a producer's own encoding into text.
	decode func(text string, quoted bool) (string, error)

	// In the rows of an upsert, a struct is partial, and each of its members has the
	// rows that do not give it.
	partial bool
	absent  []int32

	// A struct, list or map has these.
	children  []*builder
	nulls     []int
	offsets   []int32
	positions map[string]int // of a struct's children by name, or of the keys of the map being read
	json      *jsonReader    // for values that are JSON inside other text
}

func newRowBuilder(s *schema.Schema, zone *time.Location, rows int) *builder {
	b := newBuilder(s, schema.Field{Type: &schema.StructType{FieldList: rowFields(s)}}, zone, rows)
	if merge.IsOffered(s) {
		b.makePartial()
	}
	return b
}

func newBuilder(s *schema.Schema, f schema.Field, zone *time.Location, capacity int) *builder {
	b := &builder{table: s, field: f, kind: schema.KindOf(f.Type)}
	children := schema.Children(f.Type)
	if children == nil {
		b.leaf = column.NewPooledBuilder(schema.ArrowType(f.Type), capacity)
		b.parse = schema.TextParser(f.Type, zone)
	} else {
		b.offsets, b.positions = []int32{0}, map[string]int{}
	}
	for _, child := range children {
		b.children = append(b.children, newBuilder(s, child, zone, capacity))
	}
	return b
}

// chunkRows returns the most rows of s that one chunk should hold.
func chunkRows(s *schema.Schema) int { return max(1, chunkCells/countFields(s.Fields())) }

func countFields(fields []schema.Field) int {
	n := len(fields)
	for _, f := range fields {
		n += countFields(schema.Children(f.Type))
	}
	return n
}

func (b *builder) appendText(text string) (err error) {
	if b.value, err = b.parse(b.value[:0], text); err != nil {
		if errors.Is(err, errOnlySpace) {
			return b.appendNull()
		}
		return err
	}
	b.leaf.Append(b.value)
	b.length++
	return nil
}

func (b *builder) appendNull() error {
	if b.field.Required {
		return errRequired
	}
	b.pad()
	return nil
}

// pad adds a null even to a required field, as Arrow needs below a null struct.
func (b *builder) pad() {
	if b.leaf != nil {
		b.leaf.Append(nil)
		b.length++
		return
	}
	b.nulls = append(b.nulls, b.length)
	if b.kind != schema.KindStruct {
		b.endList()
		return
	}
	for _, child := range b.children {
		child.pad()
	}
	b.length++
}

// member returns the child of a struct that a file calls name.
func (b *builder) member(name []byte) (*builder, error) {
	position, ok := b.positions[string(name)]
	if !ok {
		var err error
		if position, err = schema.MemberLike(b.table, schema.Children(b.field.Type), string(name)); err != nil {
			return nil, fmt.Errorf("the table has %w", err)
		}
		b.positions[string(name)] = position
	}
	return b.children[position], nil
}

// endStruct ends a struct, whose members that were not given have their defaults.
func (b *builder) endStruct() error {
	if b.length++; b.partial {
		b.markAbsent()
	}
	for _, child := range b.children {
		if child.length < b.length {
			if err := child.appendDefault(); err != nil {
				return inColumn(child.field.Name, err)
			}
		}
	}
	return nil
}

// endList ends a list or a map.
func (b *builder) endList() {
	b.length++
	b.offsets = append(b.offsets, int32(b.children[0].length))
}

func (b *builder) finish() arrow.Array {
	if b.leaf != nil {
		return b.leaf.Finish()
	}
	valid := make([]byte, bitutil.BytesForBits(int64(b.length)))
	bitutil.SetBitsTo(valid, 0, int64(b.length), true)
	for _, i := range b.nulls {
		bitutil.ClearBit(valid, i)
	}
	dataType, buffers, children := schema.ArrowType(b.field.Type), [][]byte{valid}, b.finishChildren()
	if b.kind != schema.KindStruct {
		buffers = append(buffers, arrow.GetBytes(b.offsets))
	}
	if mapType, ok := dataType.(*arrow.MapType); ok {
		children = []arrow.Array{column.New(mapType.Elem(), children[0].Len(), 0, [][]byte{nil}, children...)}
	}
	return column.New(dataType, b.length, len(b.nulls), buffers, children...)
}

func (b *builder) finishChildren() []arrow.Array {
	arrays := make([]arrow.Array, len(b.children))
	for i, child := range b.children {
		arrays[i] = child.finish()
	}
	return arrays
}

// batch finishes a builder of rows.
func (b *builder) batch() (arrow.RecordBatch, error) {
	if b.partial {
		return b.partialBatch()
	}
	fields := schema.ArrowType(b.field.Type).(*arrow.StructType).Fields()
	columns := b.finishChildren()
	for _, c := range columns {
		defer c.Release()
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(b.length)), nil
}

// releasing gives the memory of each batch back once it has been yielded.
func releasing(yield func(arrow.RecordBatch, error) bool) func(arrow.RecordBatch, error) bool {
	return func(batch arrow.RecordBatch, err error) bool {
		if batch != nil {
			defer batch.Release()
		}
		return yield(batch, err)
	}
}

// truncate takes back every value after the first n, and any part of one that an
// error left behind.
func (b *builder) truncate(n int) {
	for len(b.absent) > 0 && int(b.absent[len(b.absent)-1]) >= n {
		b.absent = b.absent[:len(b.absent)-1]
	}
	if b.length = n; b.leaf != nil {
		b.leaf.Truncate(n)
		return
	}
	for len(b.nulls) > 0 && b.nulls[len(b.nulls)-1] >= n {
		b.nulls = b.nulls[:len(b.nulls)-1]
	}
	if b.kind != schema.KindStruct {
		b.offsets = b.offsets[:n+1]
		n = int(b.offsets[n])
	}
	for _, child := range b.children {
		child.truncate(n)
	}
}
