package aggregate

import (
	"crypto/sha256"
	"hash/maphash"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/keys"
	"github.com/lakekit/lakekit/internal/rowio"
)

// A chunk is some rows, with all the work done that needs no other rows. Its
// memory is used again for later ones.
type chunk struct {
	rows arrow.RecordBatch
	// ids numbers the rows by their keys; it is nil without groups. wanted lists the
	// numbers whose keys are in the pass's range, and keys holds those.
	ids, wanted []int32
	keyCount    int
	keys        []arrow.Array
	values      []arrow.Array // by measure
	// firsts lists, for each count(distinct), the rows whose value is new to their
	// group within the chunk, and in the pass's share.
	firsts [][]int32

	index    keys.Index
	distinct []keys.Index
	periods  [][]int64
	scratch  []int32
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// chunkBytes bounds a chunk of long values, of which its index and its keys are copies.
const chunkBytes = 1 << 20

// cut yields slices of batches, to be released.
func cut(batches iter.Seq2[arrow.RecordBatch, error], rows int64) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for b, err := range batches {
			if err != nil {
				yield(nil, err)
				return
			}
			step := rows
			if b.NumCols() == 0 { // a mere count
				step = b.NumRows()
			}
			for start, end := range rowio.Cut(b, chunkBytes, 0) {
				for from := int64(start); from < int64(end); from += step {
					if !yield(b.NewSlice(from, min(from+step, int64(end))), nil) {
						return
					}
				}
			}
		}
	}
}

// prepare runs on any core, and changes nothing but c.
func (p *pass) prepare(c *chunk) error {
	if len(p.groups) > 0 {
		if err := p.numberKeys(c); err != nil {
			return err
		}
	}
	for i, m := range p.measures {
		if m.source != nil {
			c.values[i] = column.Leaf(c.rows, m.source.Path)
			c.values[i].NullN() // Arrow counts on first use, which goroutines must not share
		}
		if !m.distinct {
			continue
		}
		values := shortened(normalized(c.values[i]))
		c.values[i] = values
		c.scratch = resized(c.scratch, values.Len())
		c.distinct[i].Reset()
		firsts := c.distinct[i].Assign(c.scratch, withGroups(values, c.ids), c.firsts[i][:0])
		cells := column.NewCells(values)
		c.firsts[i] = slices.DeleteFunc(firsts, func(row int32) bool {
			v := cells.At(int(row))
			return v == nil || p.shares > 1 && maphash.Bytes(p.seed, v)%p.shares != p.share
		})
	}
	return nil
}

// shortened puts a digest in place of each long string or binary, so that counting
// distinct documents takes the memory of their number and not of their size.
func shortened(arr arrow.Array) arrow.Array {
	const longest = 64 // a digest is padded beyond it, and so equals no value that stays
	if id := arr.DataType().ID(); id != arrow.STRING && id != arrow.BINARY {
		return arr
	}
	offsets, anyLong := column.Offsets(arr), false
	for i, end := range offsets[1:] {
		anyLong = anyLong || end-offsets[i] > longest
	}
	if !anyLong {
		return arr
	}
	cells, short := column.NewCells(arr), column.NewBuilder(arr.DataType(), arr.Len())
	var padded [longest + 1]byte
	for i := range arr.Len() {
		v := cells.At(i)
		if len(v) > longest {
			*(*[sha256.Size]byte)(padded[:]), v = sha256.Sum256(v), padded[:]
		}
		short.Append(v)
	}
	return short.Finish()
}

func (p *pass) numberKeys(c *chunk) (err error) {
	n := int(c.rows.NumRows())
	for i, g := range p.groups {
		if g.period != "" {
			c.periods[i] = resized(c.periods[i], n)
		}
		if c.keys[i], err = g.keys(c.rows, c.periods[i]); err != nil {
			return err
		}
	}
	c.ids = resized(c.ids, n)
	c.index.Reset()
	c.scratch = c.index.Assign(c.ids, c.keys, c.scratch[:0])
	c.keyCount, c.wanted = len(c.scratch), c.wanted[:0]
	cells, firsts := cellsOf(c.keys), c.scratch[:0]
	for id, row := range c.scratch {
		if (p.from == nil || p.compareRow(cells, row, p.from) >= 0) && (p.to == nil || p.compareRow(cells, row, p.to) < 0) {
			c.wanted, firsts = append(c.wanted, int32(id)), append(firsts, row)
		}
	}
	for i, arr := range c.keys {
		c.keys[i] = column.Take(arr, firsts)
	}
	return nil
}

func cellsOf(columns []arrow.Array) []*column.Cells {
	cells := make([]*column.Cells, len(columns))
	for i, arr := range columns {
		cells[i] = column.NewCells(arr)
	}
	return cells
}

// withGroups returns the columns that make a value distinct within its group.
func withGroups(values arrow.Array, groups []int32) []arrow.Array {
	if groups == nil {
		return []arrow.Array{values}
	}
	return []arrow.Array{values, column.New(arrow.PrimitiveTypes.Int32, len(groups), 0, [][]byte{nil, arrow.GetBytes(groups)})}
}
