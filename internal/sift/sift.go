package sift

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/schema"
)

// window is how many rows are tested together. Each bad row has its window tested
// again, so a small one keeps the work linear.
const window = 64

// Rows returns the rows of b that pass test, which refuses one by a
// [*schema.ValueError]. It gives the others to setAside, in order.
func Rows(b arrow.RecordBatch, test func(arrow.RecordBatch) error, setAside func(row int, cause error) error) (good []int32, err error) {
	var search func(from, to int64) error
	search = func(from, to int64) error {
		if from == to {
			return nil
		}
		part := b.NewSlice(from, to)
		err := test(part)
		part.Release()
		bad, ok := errors.AsType[*schema.ValueError](err)
		if !ok {
			for row := from; row < to; row++ {
				good = append(good, int32(row))
			}
			return err
		}
		row := from + bad.Row
		if err := search(from, row); err != nil { // a later column may refuse an earlier row
			return err
		}
		if err := setAside(int(row), bad); err != nil {
			return err
		}
		return search(row+1, to)
	}
	for from := int64(0); from < b.NumRows() && err == nil; from += window {
		err = search(from, min(from+window, b.NumRows()))
	}
	return good, err
}

// IsBadRow reports whether err is about one row, so that [Rows] can get past it.
func IsBadRow(err error) bool {
	_, ok := errors.AsType[*schema.ValueError](err)
	return ok
}
