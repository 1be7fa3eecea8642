package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/column"
)

// Conform returns any Arrow batch as a batch in s. The caller releases the
// result, which shares the memory of the columns that need no converting.
//
// Columns are matched by name, or by a former name ([SetPast]), at every depth.
// Those that b lacks have their [WriteDefault], or are null if they are optional.
//
// No value is rounded, cut or wrapped: one that does not fit is a
// [*ValueError]. Text going to another type is read by [TextParser]. Times
// without a zone that go to a timestamptz are read in zone, or in UTC if it is nil.
func Conform(b arrow.RecordBatch, s *Schema, zone *time.Location) (arrow.RecordBatch, error) {
	rows := int(b.NumRows())
	c := conformer{zone: cmp.Or(zone, time.UTC)}
	columns, err := c.fields(target{of: s}, s.Fields(), b.Schema().Fields(), b.Column, rows, validity{})
	if err != nil {
		return nil, err
	}
	defer releaseArrays(columns)
	return array.NewRecordBatch(ToArrow(s), columns, int64(rows)), nil
}

// conformer holds the rules by which a value fits a column, for Arrow input and,
// through the Arrow form of Go fields, for structs in both directions.
//
// Its methods return arrays that the caller releases. They are null wherever the
// validity that was passed says so, and list arrays lose what lay under a null.
type conformer struct {
	zone *time.Location
	// decoding is set when a table's rows are going to Go fields: spare columns
	// are left out, and values that keep their type are not checked again.
	decoding bool
}

// fields conforms the columns of a batch or a struct, which has n cells.
func (c conformer) fields(parent target, fields []Field, given []arrow.Field, arrayOf func(int) arrow.Array, n int, v validity) ([]arrow.Array, error) {
	sources, err := c.sources(parent, fields, given)
	if err != nil {
		return nil, err
	}
	columns := make([]arrow.Array, len(fields))
	for i, f := range fields {
		switch to := parent.child(f); {
		case sources[i] >= 0:
			columns[i], err = c.member(arrayOf(sources[i]), 0, n, to, v)
		case f.WriteDefault != nil && !c.decoding:
			columns[i], err = byDefault(to, n)
		case f.Required || c.decoding:
			err = fmt.Errorf("column %q is required, but the rows do not have it", to.fullName)
		default:
			columns[i] = column.Repeat(ArrowType(f.Type), nil, n)
		}
		if err != nil {
			releaseArrays(columns)
			return nil, err
		}
	}
	return columns, nil
}

// byDefault returns n cells of a column that the rows leave out.
func byDefault(to target, n int) (arrow.Array, error) {
	cell, err := WriteDefault.Cell(to.Field)
	if err == nil && n*column.Size(cell, 0, 1) > maxOffset {
		err = errTooLarge
	}
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", to.fullName, err)
	}
	return column.RepeatCell(cell, n), nil
}

// sources returns where each field is among the given ones, or -1.
func (c conformer) sources(parent target, fields []Field, given []arrow.Field) ([]int, error) {
	sources := slices.Repeat([]int{-1}, len(fields))
	if c.decoding {
		for i, f := range fields {
			sources[i] = slices.IndexFunc(given, func(g arrow.Field) bool { return g.Name == f.Name })
		}
		return sources, nil
	}
	labels := make([]label, len(given))
	for i, g := range given {
		labels[i].name = g.Name
	}
	positions, err := matchFields(parent, fields, labels, false)
	for i, position := range positions {
		sources[position] = i
	}
	return sources, err
}

// member conforms n cells of arr, from start, and refuses a null in a required
// field unless its parent is null too.
func (c conformer) member(arr arrow.Array, start, n int, to target, parent validity) (arrow.Array, error) {
	if arr.Len() != n {
		arr = array.NewSlice(arr, int64(start), int64(start+n))
		defer arr.Release()
	}
	out, err := c.array(arr, to, parent)
	if err != nil || !to.Required || out.NullN() == parent.nulls {
		return out, err
	}
	defer out.Release()
	row := 0
	for out.IsValid(row) || !parent.has(row) {
		row++
	}
	if c.decoding {
		return nil, to.errorAt(row, errNotPointer)
	}
	return nil, to.errorAt(row, errRequired)
}

func (c conformer) array(arr arrow.Array, to target, parent validity) (arrow.Array, error) {
	if extension, ok := arr.(array.ExtensionArray); ok {
		return c.array(extension.Storage(), to, parent)
	}
	k, v := KindOf(to.Type), parent.and(arr)
	if !c.decoding && !IsStored(to.Type) && arr.DataType().ID() != arrow.NULL {
		if v.nulls < arr.Len() {
			return nil, fmt.Errorf("column %q is %s, in which only nulls can be written: %w", to.fullName, FormatType(to.Type), errors.ErrUnsupported)
		}
		return column.Repeat(ArrowType(to.Type), nil, arr.Len()), nil
	}
	switch arr := arr.(type) {
	case *array.Null:
		return column.Repeat(ArrowType(to.Type), nil, arr.Len()), nil
	case *array.Dictionary:
		return c.lookUp(arr.Dictionary(), arr.GetValueIndex, arr.Len(), to, v)
	case *array.RunEndEncoded:
		return c.lookUp(arr.Values(), arr.GetPhysicalIndex, arr.Len(), to, v)
	case *array.Struct:
		if k == KindStruct {
			children, err := c.fields(to, Children(to.Type), arr.DataType().(*arrow.StructType).Fields(), arr.Field, arr.Len(), v)
			if err != nil {
				return nil, err
			}
			defer releaseArrays(children)
			return column.New(ArrowType(to.Type), arr.Len(), v.nulls, [][]byte{v.bits}, children...), nil
		}
	case array.ListLike:
		if pairs, ok := arr.ListValues().(*array.Struct); k == KindList || k == KindMap && ok && pairs.NumField() == 2 {
			return c.lists(arr, to, v)
		}
	default:
		return c.primitive(cast{arr, to, ArrowType(to.Type), v})
	}
	return nil, cannotHold(to, arr)
}

func cannotHold(to target, arr arrow.Array) error {
	return fmt.Errorf("column %q is %s, which cannot take values of Arrow type %s", to.fullName, FormatType(to.Type), arr.DataType())
}

// cast is an array of primitives on its way to a column.
type cast struct {
	from  arrow.Array
	to    target
	as    arrow.DataType // of the result
	valid validity
}

func (c conformer) primitive(job cast) (arrow.Array, error) {
	switch id, k := job.from.DataType().ID(), KindOf(job.to.Type); {
	case !k.IsPrimitive():
	case c.decoding && job.sameType(), id == arrow.BOOL && k == KindBoolean:
		return job.share(), nil
	case (arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id)) && isNumber(k):
		return job.numbers()
	case id == arrow.STRING || id == arrow.LARGE_STRING || id == arrow.STRING_VIEW:
		return job.texts(c.zone)
	case id == arrow.BINARY || id == arrow.LARGE_BINARY || id == arrow.BINARY_VIEW || id == arrow.FIXED_SIZE_BINARY:
		return job.byteStrings()
	case k == KindTime:
		return job.clockTimes()
	case k == KindDate || k.IsTimestamp():
		return job.moments(c.zone)
	}
	return nil, cannotHold(job.to, job.from)
}

func (job cast) sameType() bool { return arrow.TypeEqual(job.from.DataType(), job.as) }

// share returns the result of a cast that changes no bytes.
func (job cast) share() arrow.Array { return relabel(job.from, job.as, job.valid) }

// fitEach returns the result of a cast between fixed-width values. If the type
// stays the same, fit only checks them.
func fitEach[From any, To arrow.FixedWidthType](job cast, values []From, fit func(From) (To, error)) (arrow.Array, error) {
	var results []To
	if !job.sameType() {
		results = make([]To, len(values))
	}
	for i, v := range values {
		if !job.valid.has(i) {
			continue
		}
		result, err := fit(v)
		if err != nil {
			return nil, job.to.errorAt(i, err)
		}
		if results != nil {
			results[i] = result
		}
	}
	if results == nil {
		return job.share(), nil
	}
	return column.New(job.as, len(values), job.valid.nulls, [][]byte{job.valid.bits, arrow.GetBytes(results)}), nil
}

// build returns the result of any cast. Cell returns cell i as a [Value], which
// it may append to scratch.
func (job cast) build(cell func(scratch []byte, i int) ([]byte, error)) (arrow.Array, error) {
	b, scratch, size := column.NewBuilder(job.as, job.from.Len()), make([]byte, 0, 64), 0
	for i := range job.from.Len() {
		if !job.valid.has(i) {
			b.Append(nil)
			continue
		}
		value, err := cell(scratch, i)
		if size += len(value); size > maxOffset {
			err = errTooLarge
		}
		if err != nil {
			return nil, job.to.errorAt(i, err)
		}
		if value == nil {
			value = scratch // empty, not null
		}
		b.Append(value)
	}
	return b.Finish(), nil
}
