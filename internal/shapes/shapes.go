package shapes

import (
	"iter"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/schema"
)

// The shapes. A batch of each holds a few megabytes.
var (
	Wide   = Of[WideRow]{"wide", 4_096, wideRow}
	Nested = Of[NestedRow]{"nested", 32_768, nestedRow}
	Long   = Of[LongRow]{"long", 1_024, longRow}
	Sparse = Of[SparseRow]{"sparse", 16_384, sparseRow}
)

// A Shape is an [Of] for code that needs no structs.
type Shape interface {
	Name() string
	Schema() *schema.Schema
	Batches(n int, seed uint64) iter.Seq2[arrow.RecordBatch, error]
}

// Of is a shape whose rows are structs of type T.
type Of[T any] struct {
	name      string
	batchRows int
	row       func(r *rand.Rand, id int64) T
}

// Name returns one word for the shape.
func (s Of[T]) Name() string { return s.name }

// Schema returns the shape's columns.
func (s Of[T]) Schema() *schema.Schema { return schema.MustOf[T]() }

// Rows yields n rows.
func (s Of[T]) Rows(n int, seed uint64) iter.Seq[T] {
	return func(yield func(T) bool) {
		r := rand.New(rand.NewPCG(seed, 0))
		for id := range int64(n) {
			if !yield(s.row(r, id)) {
				return
			}
		}
	}
}

// Batches yields the same rows as [Of.Rows], in canonical Arrow batches that the caller may keep.
func (s Of[T]) Batches(n int, seed uint64) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		encoder, err := schema.NewEncoder[T](s.Schema())
		if err != nil {
			yield(nil, err)
			return
		}
		rows, left := make([]T, 0, s.batchRows), n
		for row := range s.Rows(n, seed) {
			if rows, left = append(rows, row), left-1; len(rows) < s.batchRows && left > 0 {
				continue
			}
			if !yield(encoder.Encode(rows)) {
				return
			}
			rows = rows[:0]
		}
	}
}
