package aggregate

import (
	"bytes"
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// answerSorted yields the groups from a key on, in one more reading however many they
// are. The sort is stable, so each group still sees its rows in their order. If a
// few groups outgrow the budget even so, it returns the key at which it gave up.
func (q *Query) answerSorted(ctx context.Context, rows batches, from key, budget int64, yield func(arrow.RecordBatch, error) bool) (rest key, err error) {
	keysOf, err := q.sortKeys()
	if err != nil {
		return nil, err
	}
	sorter := rowio.NewSorter(ctx, keysOf, budget/2)
	defer sorter.Close()
	for b, err := range rows {
		if err == nil {
			err = sorter.Add(b)
		}
		if err != nil {
			return nil, err
		}
	}
	next, stop := iter.Pull2(sorter.Sorted())
	defer stop()
	for sorted := (sortedRows{next: next}); !sorted.ended; {
		p := q.newPass(from, nil, 1, budget/2)
		switch err := p.readShares(ctx, sorted.wholeGroups); {
		case errors.Is(err, errFull):
			return p.keyAt(0), nil
		case err != nil:
			return nil, err
		case !p.answer(ctx, yield):
			return nil, nil
		}
	}
	return nil, nil
}

// sortKeys returns the function that gives rows bytes in the order of their groups.
func (q *Query) sortKeys() (rowio.KeyFunc, error) {
	var fields []schema.Field
	var order partition.SortOrder
	for i, g := range q.groups {
		f := schema.Field{ID: i + 1, Name: q.Output.Field(i).Name, Type: g.source.Type}
		if g.period != "" {
			f.Type = schema.Long
		}
		fields = append(fields, f)
		order.Fields = append(order.Fields, partition.SortField{SourceID: f.ID, Transform: iceberg.IdentityTransform{}})
	}
	s := iceberg.NewSchema(0, fields...)
	keyer, err := partition.NewKeyer(nil, order, s)
	arrowSchema := schema.ToArrow(s)
	return func(b arrow.RecordBatch) (_ *array.Binary, err error) {
		columns := make([]arrow.Array, len(q.groups))
		for i, g := range q.groups {
			if columns[i], err = g.keys(b, make([]int64, b.NumRows())); err != nil {
				return nil, err
			}
		}
		return keyer.Keys(array.NewRecordBatch(arrowSchema, columns, b.NumRows()))
	}, err
}

// sortedRows are a sorter's batches, whose last column is their keys.
type sortedRows struct {
	next  func() (arrow.RecordBatch, error, bool)
	held  arrow.RecordBatch // the first rows of the next group
	ended bool
}

// wholeGroups yields the next rows, up to where the last group of a batch starts.
func (s *sortedRows) wholeGroups(yield func(arrow.RecordBatch, error) bool) {
	if s.held != nil && !yield(s.held, nil) {
		return
	}
	for {
		b, err, more := s.next()
		if s.ended = !more; s.ended {
			return
		}
		if err != nil {
			yield(nil, err)
			return
		}
		start, before := lastGroupStart(b), s.held
		s.held = b.NewSlice(start, b.NumRows())
		if start > 0 || before != nil && !bytes.Equal(keysIn(before).Value(0), keysIn(b).Value(0)) {
			yield(b.NewSlice(0, start), nil)
			return
		}
		if !yield(b, nil) {
			return
		}
	}
}

func keysIn(b arrow.RecordBatch) *array.Binary { return b.Column(int(b.NumCols()) - 1).(*array.Binary) }

func lastGroupStart(b arrow.RecordBatch) int64 {
	keys := keysIn(b)
	start := keys.Len() - 1
	for start > 0 && bytes.Equal(keys.Value(start-1), keys.Value(start)) {
		start--
	}
	return int64(start)
}
