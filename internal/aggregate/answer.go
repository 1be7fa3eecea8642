package aggregate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// A key has a value for each grouping.
type key []schema.Value

// A keyStore holds the keys of a pass's groups, without a pointer for each.
type keyStore struct {
	width int
	cells []byte // nothing for a null, and else a marker byte and the value
	ends  []int
}

func (s *keyStore) add(columns []*column.Cells, rows []int32) {
	if s.ends == nil {
		s.ends = []int{0}
	}
	for _, row := range rows {
		for _, c := range columns {
			if v := c.At(int(row)); v != nil {
				s.cells = append(append(s.cells, 1), v...)
			}
			s.ends = append(s.ends, len(s.cells))
		}
	}
}

func (s *keyStore) at(group int32, part int) schema.Value {
	i := int(group-onlyGroup)*s.width + part
	if s.ends[i] == s.ends[i+1] {
		return nil
	}
	return s.cells[s.ends[i]+1 : s.ends[i+1]]
}

// size includes the room that sorting will take. Long keys count several times: each
// growth of the cells, here and in the index, leaves a large copy behind.
func (s *keyStore) size() int64 {
	const usual, copies = 32, 4
	return int64(cap(s.cells) + copies*max(len(s.cells)-usual*len(s.ends), 0) + 8*cap(s.ends) + 16*len(s.ends))
}

// compare puts null first, as Spark does.
func compare(k schema.Kind, a, b schema.Value) int {
	switch {
	case a != nil && b != nil:
		return schema.Compare(k, a, b)
	case a != nil:
		return 1
	case b != nil:
		return -1
	}
	return 0
}

func (q *Query) compareRow(columns []*column.Cells, row int32, other key) int {
	for i, c := range columns {
		if order := compare(q.groups[i].kind, c.At(int(row)), other[i]); order != 0 {
			return order
		}
	}
	return 0
}

// A ranked is a group, with enough of its key to settle most comparisons.
type ranked struct {
	prefix uint64
	group  int32
}

// prefixOf returns a number that does not fall as v rises.
func prefixOf(k schema.Kind, v schema.Value) uint64 {
	switch {
	case v == nil:
	case k.IsInteger():
		return uint64(v.Int()) ^ 1<<63
	case k == schema.KindString || k == schema.KindBinary || k == schema.KindUUID:
		var first [8]byte
		copy(first[:], v)
		return binary.BigEndian.Uint64(first[:])
	}
	return 0
}

func (p *pass) sorted() []ranked {
	order := make([]ranked, p.groupCount())
	for i := range order {
		if order[i].group = onlyGroup + int32(i); len(p.groups) > 0 {
			order[i].prefix = prefixOf(p.groups[0].kind, p.groupKeys.at(order[i].group, 0))
		}
	}
	slices.SortFunc(order, func(a, b ranked) int {
		order := cmp.Compare(a.prefix, b.prefix)
		for i := 0; order == 0 && i < len(p.groups); i++ {
			order = compare(p.groups[i].kind, p.groupKeys.at(a.group, i), p.groupKeys.at(b.group, i))
		}
		return order
	})
	return order
}

// keyAt returns the key of the group that has rank groups below it.
func (p *pass) keyAt(rank int) key {
	found, k := p.sorted()[rank], make(key, len(p.groups))
	for i := range k {
		k[i] = bytes.Clone(p.groupKeys.at(found.group, i))
	}
	return k
}

// answer yields a row for each group, and reports whether to go on.
func (p *pass) answer(ctx context.Context, yield func(arrow.RecordBatch, error) bool) bool {
	s := schema.ToArrow(p.Output)
	for rest := p.sorted(); len(rest) > 0; {
		b, err := p.batchOf(s, rest)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			yield(nil, err)
			return false
		}
		if rest = rest[b.NumRows():]; !yield(b, nil) {
			return false
		}
	}
	return true
}

// batchOf returns the rows of the first of groups, as many as make a batch.
func (p *pass) batchOf(s *arrow.Schema, groups []ranked) (arrow.RecordBatch, error) {
	const mostRows, mostBytes = 1 << 14, 4 << 20
	groups = groups[:min(len(groups), mostRows)]
	builders := make([]*column.Builder, s.NumFields())
	for i := range builders {
		builders[i] = column.NewBuilder(s.Field(i).Type, len(groups))
	}
	scratch := make([]byte, 0, 16)
	for row, size := 0, 0; row < len(groups) && size < mostBytes; row++ {
		for i, b := range builders {
			v, err := p.cell(scratch, groups[row].group, i)
			if err != nil {
				return nil, err
			}
			b.Append(v)
			size += len(v)
		}
	}
	columns := make([]arrow.Array, len(builders))
	for i, b := range builders {
		columns[i] = b.Finish()
	}
	return array.NewRecordBatch(s, columns, int64(columns[0].Len())), nil
}

func (p *pass) cell(scratch []byte, group int32, i int) (schema.Value, error) {
	if i >= len(p.groups) {
		return p.accumulators[i-len(p.groups)].appendResult(scratch, group)
	}
	v := p.groupKeys.at(group, i)
	if g := &p.groups[i]; v != nil && g.period != "" {
		v = g.appendShown(scratch, v.Int())
	}
	return v, nil
}
