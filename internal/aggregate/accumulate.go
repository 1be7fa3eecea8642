package aggregate

import (
	"math"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// An accumulator holds the state of one aggregate for every group.
type accumulator interface {
	// grow makes room for n groups.
	grow(n int)
	// add adds the rows of values to their groups: all to onlyGroup if groups is nil.
	add(groups []int32, values arrow.Array)
	// appendResult appends a group's result to dst, or returns nil for null.
	appendResult(dst []byte, group int32) (schema.Value, error)
	// size returns the bytes held.
	size() int64
}

// Groups count from 1. Rows that are left for another pass go to noGroup, so that
// no loop needs to test for them.
const noGroup, onlyGroup = 0, 1

// states has an element for each group.
type states[T any] struct{ of []T }

func (s *states[T]) grow(n int) { s.of = append(s.of, make([]T, n-len(s.of))...) }

func (s *states[T]) size() int64 { return int64(cap(s.of)) * int64(unsafe.Sizeof(*new(T))) }

func groupOf(groups []int32, row int) int32 {
	if groups == nil {
		return onlyGroup
	}
	return groups[row]
}

type counts struct{ states[int64] }

func (c *counts) add(groups []int32, values arrow.Array) {
	for from, to := range column.ValidRuns(values, 0, values.Len()) {
		c.addRows(groups, from, to)
	}
}

func (c *counts) addRows(groups []int32, from, to int) {
	of := c.of
	if groups == nil {
		of[onlyGroup] += int64(to - from)
		return
	}
	for _, g := range groups[from:to] {
		of[g]++
	}
}

func (c *counts) appendResult(dst []byte, group int32) (schema.Value, error) {
	return schema.AppendInt(dst, schema.KindLong, c.of[group]), nil
}

func extremeOf(k schema.Kind, greatest bool) func() accumulator {
	return func() accumulator {
		switch {
		case k == schema.KindInt || k == schema.KindDate:
			return &extremeNumbers[int32]{kind: k, greatest: greatest}
		case k.IsInteger():
			return &extremeNumbers[int64]{kind: k, greatest: greatest}
		case k == schema.KindFloat:
			return &extremeNumbers[float32]{kind: k, greatest: greatest}
		case k == schema.KindDouble:
			return &extremeNumbers[float64]{kind: k, greatest: greatest}
		}
		return &extremeCells{kind: k, greatest: greatest}
	}
}

type number interface {
	int32 | int64 | float32 | float64
}

type extremeNumbers[T number] struct {
	states[extreme[T]]
	kind     schema.Kind
	greatest bool
}

type extreme[T number] struct {
	value T
	found bool
}

// below puts NaN above every number.
func below[T number](a, b T) bool {
	isFloat := T(1)/2 != 0 // known when compiled
	return a < b || isFloat && math.IsNaN(float64(b)) && !math.IsNaN(float64(a))
}

func (e *extremeNumbers[T]) add(groups []int32, arr arrow.Array) {
	values, of, greatest := column.Values[T](arr), e.of, e.greatest
	for from, to := range column.ValidRuns(arr, 0, len(values)) {
		for row := from; row < to; row++ {
			best, v := &of[groupOf(groups, row)], values[row]
			if !best.found || greatest && below(best.value, v) || !greatest && below(v, best.value) {
				*best = extreme[T]{v, true}
			}
		}
	}
}

func (e *extremeNumbers[T]) appendResult(dst []byte, group int32) (schema.Value, error) {
	switch best := e.of[group]; {
	case !best.found:
		return nil, nil
	case e.kind.IsFloat():
		return schema.FloatValue(e.kind, float64(best.value)), nil
	default:
		return schema.AppendInt(dst, e.kind, int64(best.value)), nil
	}
}

// extremeCells is for the types that Go cannot compare by itself.
type extremeCells struct {
	states[schema.Value]
	kind     schema.Kind
	greatest bool
	bytes    int
}

func (e *extremeCells) add(groups []int32, arr arrow.Array) {
	cells, better := column.NewCells(arr), -1
	if e.greatest {
		better = 1
	}
	for row := range arr.Len() {
		best, v := &e.of[groupOf(groups, row)], cells.At(row)
		if v == nil || *best != nil && schema.Compare(e.kind, v, *best) != better {
			continue
		}
		if *best == nil {
			*best = schema.Value{}
		}
		e.bytes -= cap(*best)
		*best = append((*best)[:0], v...)
		e.bytes += cap(*best)
	}
}

func (e *extremeCells) appendResult(_ []byte, group int32) (schema.Value, error) {
	return e.of[group], nil
}

func (e *extremeCells) size() int64 { return e.states.size() + int64(e.bytes) }
