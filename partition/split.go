package partition

import (
	"bytes"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/keys"
	"github.com/lakekit/lakekit/schema"
)

// chunkRows is how many rows go through the steps of a split together, so that
// they stay in the processor's cache.
const chunkRows = 1024

// Group is the rows of a batch that share a tuple.
type Group struct {
	// Tuple outlives the batch.
	Tuple Tuple
	// Rows are ascending positions in the batch, or nil for all of it.
	Rows []int32
}

// Splitter groups rows by partition. It is safe for concurrent use.
type Splitter struct {
	width  int
	fields []splitField // without those that are void
}

type splitField struct {
	function
	position int // in the tuple
	column   schema.Column
	purpose  string // what cannot be done with a value that does not fit
}

// NewSplitter returns a splitter for batches in s, or why rows cannot be
// written under spec.
func NewSplitter(spec *Spec, s *schema.Schema) (*Splitter, error) {
	sp := &Splitter{width: spec.NumFields()}
	for i, f := range spec.Fields() {
		if isVoid(f.Transform) {
			continue
		}
		source, ok := schema.FindID(s, f.SourceID())
		if !ok {
			return nil, fmt.Errorf("cannot write partition field %q: %w with field ID %d", f.Name, schema.ErrNoColumn, f.SourceID())
		}
		fn, err := compile(f.Transform, source.Type)
		if err != nil {
			return nil, fmt.Errorf("cannot write partition field %q: %w", f.Name, err)
		}
		sp.fields = append(sp.fields, splitField{fn, i, source, "partitioned"})
	}
	return sp, nil
}

// Split returns the groups of b. An empty batch has none.
//
// Each field gives its rows small numbers, equal where the partition values are.
// Pairs of numbers are numbered in turn until a row has a single one, and a
// counting sort gathers the rows. Only a group's first row becomes a tuple.
func (sp *Splitter) Split(b arrow.RecordBatch) ([]Group, error) {
	if b.NumRows() == 0 {
		return nil, nil
	}
	groups := []Group{{}}
	columns := make([]*sourceColumn, len(sp.fields))
	for i := range columns {
		columns[i] = newSourceColumn(&sp.fields[i], b)
	}
	if len(columns) > 0 {
		numbers := make([]int32, b.NumRows())
		count, err := numberRows(numbers, columns)
		if err != nil {
			return nil, err
		}
		groups = gather(numbers, count)
	}
	for i, g := range groups {
		first := 0
		if g.Rows != nil {
			first = int(g.Rows[0])
		}
		groups[i].Tuple = make(Tuple, sp.width)
		for _, c := range columns {
			var err error
			if groups[i].Tuple[c.position], err = c.valueAt(first); err != nil {
				return nil, err
			}
		}
	}
	return groups, nil
}

// numberRows gives rows the same number, below count, if they share a tuple.
func numberRows(numbers []int32, columns []*sourceColumn) (count int32, err error) {
	size := min(len(numbers), chunkRows)
	words, own, pairs := make([]int64, size), make([]int32, size), make([]keys.Ints, len(columns)-1)
	for from := 0; from < len(numbers); from += size {
		chunk := numbers[from:min(from+size, len(numbers))]
		words, own = words[:len(chunk)], own[:len(chunk)]
		if count, err = columns[0].number(chunk, from, words); err != nil {
			return 0, err
		}
		for i, c := range columns[1:] {
			if _, err := c.number(own, from, words); err != nil {
				return 0, err
			}
			for row, number := range chunk {
				words[row] = int64(number)<<32 | int64(own[row])
			}
			pairs[i].Assign(chunk, words)
			count = pairs[i].Len()
		}
	}
	return count, nil
}

// gather returns the rows that have each number.
func gather(numbers []int32, count int32) []Group {
	next := make([]int32, count)
	for row := 0; row < len(numbers); {
		end := endOfRun(numbers, row)
		next[numbers[row]] += int32(end - row)
		row = end
	}
	if int(next[numbers[0]]) == len(numbers) {
		return []Group{{}}
	}
	groups, rows := make([]Group, 0, count), make([]int32, len(numbers))
	var start int32
	for number, size := range next {
		if size > 0 {
			groups = append(groups, Group{Rows: rows[start : start+size : start+size]})
		}
		next[number], start = start, start+size
	}
	for row := 0; row < len(numbers); {
		number := numbers[row]
		at := next[number]
		for ; row < len(numbers) && numbers[row] == number; row, at = row+1, at+1 {
			rows[at] = int32(row)
		}
		next[number] = at
	}
	return groups
}

func endOfRun(numbers []int32, start int) int {
	end := start + 1
	for end < len(numbers) && numbers[end] == numbers[start] {
		end++
	}
	return end
}

// sourceColumn is the state of one field during one split. Number 0 is null.
type sourceColumn struct {
	*splitField
	arr     arrow.Array
	cells   *column.Cells
	ints    keys.Ints        // of results that fit an int64
	texts   map[string]int32 // of the others
	scratch [16]byte
}

func newSourceColumn(f *splitField, b arrow.RecordBatch) *sourceColumn {
	arr := column.Leaf(b, f.column.Path)
	return &sourceColumn{splitField: f, arr: arr, cells: column.NewCells(arr)}
}

// firstMisfit returns the error for a row at or after from, which must have one.
func (c *sourceColumn) firstMisfit(from int) (err error) {
	for row := from; err == nil; row++ {
		_, err = c.valueAt(row)
	}
	return err
}

func (c *sourceColumn) valueAt(row int) (schema.Value, error) {
	v, err := c.apply(c.cells.At(row))
	if err != nil {
		return nil, &schema.ValueError{Column: c.column.FullName, Row: int64(row), Err: fmt.Errorf("cannot be %s: %w", c.purpose, err)}
	}
	return v, nil
}

// number numbers the rows that start at from, with words as room to work in. It
// returns a count that all numbers so far are below.
func (c *sourceColumn) number(numbers []int32, from int, words []int64) (count int32, err error) {
	var fits bool
	switch {
	case c.whole != nil:
		c.load(words, from)
		fits = c.whole(words)
	case c.result.IsInteger() || c.result.IsFloat() || c.result == schema.KindBoolean:
		fits = c.transformCells(words, from)
	default:
		return c.numberTexts(numbers, from)
	}
	if !fits {
		return 0, c.firstMisfit(from)
	}
	if c.ints.Len() == 0 {
		c.ints.Skip()
	}
	c.ints.Assign(numbers, words)
	zeroNulls(numbers, c.arr, from)
	return c.ints.Len(), nil
}

func (c *sourceColumn) load(words []int64, from int) {
	if k := schema.KindOf(c.source); k == schema.KindInt || k == schema.KindDate {
		for i, v := range column.Values[int32](c.arr)[from:][:len(words)] {
			words[i] = int64(v)
		}
	} else {
		copy(words, column.Values[int64](c.arr)[from:])
	}
	zeroNulls(words, c.arr, from) // what lies under a null might overflow
}

func zeroNulls[T int32 | int64](values []T, arr arrow.Array, from int) {
	if arr.NullN() == 0 {
		return
	}
	valid, offset := arr.NullBitmapBytes(), arr.Data().Offset()+from
	for i := range values {
		if bitutil.BitIsNotSet(valid, offset+i) {
			values[i] = 0
		}
	}
}

func (c *sourceColumn) transformCells(words []int64, from int) bool {
	for i := range words {
		words[i] = 0
		if v := c.cells.At(from + i); v != nil {
			result, fits := c.single(c.scratch[:0], v)
			if !fits {
				return false
			}
			words[i] = result.Int()
		}
	}
	return true
}

func (c *sourceColumn) numberTexts(numbers []int32, from int) (count int32, err error) {
	if c.texts == nil {
		c.texts = map[string]int32{}
	}
	var last []byte
	var number int32
	for i := range numbers {
		v := c.cells.At(from + i)
		if v == nil {
			numbers[i] = 0
			continue
		}
		result, fits := c.single(c.scratch[:0], v)
		if !fits {
			_, err := c.valueAt(from + i)
			return 0, err
		}
		if number == 0 || !bytes.Equal(result, last) {
			if number = c.texts[string(result)]; number == 0 {
				number = int32(len(c.texts)) + 1
				c.texts[string(result)] = number
			}
			last = append(last[:0], result...)
		}
		numbers[i] = number
	}
	return int32(len(c.texts)) + 1, nil
}
