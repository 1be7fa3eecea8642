package table

import (
	"context"
	"reflect"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/schema"
)

// A structReader turns one batch after another into structs, on several cores.
type structReader[T any] struct {
	decoder *schema.Decoder[T]
	done    int64 // rows
	spare   sync.Pool
}

// each hands the rows of b to yield, and returns errStopped if that stops.
func (r *structReader[T]) each(ctx context.Context, b arrow.RecordBatch, yield func(T) bool) error {
	// A struct may be far larger than the columns that were selected for it.
	const pieces, leastRows, mostBytes = 4, 512, 1 << 20
	n := b.NumRows()
	step := min(max((n+pieces-1)/pieces, leastRows), mostBytes/int64(reflect.TypeFor[T]().Size()+1)+1)
	cut := func(yield func(arrow.RecordBatch, error) bool) {
		for from := int64(0); from < n; from += step {
			if !yield(b.NewSlice(from, min(from+step, n)), nil) {
				return
			}
		}
	}
	for rows, err := range parallel.MapAhead(ctx, pieces, cut, r.decode) {
		if err != nil {
			return afterRows(r.done, err)
		}
		r.done += int64(len(*rows))
		for i := range *rows {
			if !yield((*rows)[i]) {
				return errStopped
			}
		}
		r.spare.Put(rows)
	}
	return nil
}

func (r *structReader[T]) decode(piece arrow.RecordBatch) (_ *[]T, err error) {
	defer piece.Release()
	rows, found := r.spare.Get().(*[]T)
	if !found {
		rows = new([]T)
	}
	*rows, err = r.decoder.Decode((*rows)[:0], piece)
	return rows, err
}
