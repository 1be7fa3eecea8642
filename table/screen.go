package table

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/merge"
	"github.com/lakekit/lakekit/internal/sift"
	"github.com/lakekit/lakekit/schema"
)

// Screen returns rows without those that break a row rule, even on a branch, and in an
// upsert without those that have a null key, version or required value. Each goes to
// setAside, by its index in the batch that rows is yielding. Every value must fit its type.
//
// An upsert's row is judged by its own values. The write still fails if the row is
// wrong only once it has met the table's.
func (tx *Tx) Screen(rows Source, setAside func(row int, cause error) error) Source {
	return func(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			rules, err := tx.RowRules()
			if err != nil {
				yield(nil, err)
				return
			}
			sc := screen{schema: s, zone: zone, rules: rules, setAside: setAside}
			sc.upsert, _ = ctx.Value(upsertKey{}).(*merge.Input)
			for b, err := range rows(ctx, s, zone) {
				if err == nil && (merge.IsOffered(s) || !sc.rules.Empty()) {
					b, err = sc.pass(b)
				}
				if err != nil {
					yield(nil, err)
					return
				}
				if b.NumRows() > 0 && !yield(b, nil) {
					return
				}
			}
		}
	}
}

// upsertKey finds, in a [Source]'s context, the upsert that is reading it.
type upsertKey struct{}

type screen struct {
	schema   *schema.Schema
	zone     *time.Location
	rules    RowRules
	upsert   *merge.Input // if the schema is one that it offers
	setAside func(row int, cause error) error
}

// pass returns the rows of b that are not set aside.
func (sc screen) pass(b arrow.RecordBatch) (arrow.RecordBatch, error) {
	broken, err := sc.judge(b)
	if sift.IsBadRow(err) {
		var good []int32
		if good, err = sift.Rows(b, sc.fits, sc.setAside); err != nil || len(good) == 0 {
			return b.NewSlice(0, 0), err
		}
		setAside := sc.setAside
		sc.setAside = func(row int, cause error) error { return setAside(int(good[row]), cause) }
		b = column.TakeBatch(b, good)
		broken, err = sc.judge(b)
	}
	if err != nil || len(broken) == 0 {
		return b, err
	}
	var good []int32
	for row := range int32(b.NumRows()) {
		if cause := broken[row]; cause == nil {
			good = append(good, row)
		} else if err := sc.setAside(int(row), cause); err != nil {
			return nil, err
		}
	}
	return column.TakeBatch(b, good), nil
}

func (sc screen) fits(b arrow.RecordBatch) error {
	_, err := sc.judge(b)
	return err
}

// judge returns the first rule that each row breaks, or an error for a row that
// cannot be taken at all.
func (sc screen) judge(raw arrow.RecordBatch) (broken map[int32]error, err error) {
	var b arrow.RecordBatch
	binds := func(int, []int) bool { return true }
	if merge.IsOffered(sc.schema) {
		var vetted merge.Vetted
		vetted, err = sc.upsert.Vet(raw)
		b, binds = vetted, vetted.Sets
	} else {
		b, err = schema.Conform(raw, sc.schema, sc.zone)
	}
	if err != nil {
		return nil, err
	}
	defer b.Release()
	broken = map[int32]error{}
	for _, rule := range sc.rules.rules {
		rows := rule.brokenIn(sc.schema, b)
		if len(rows) == 0 {
			continue
		}
		cause, ids := fmt.Errorf("it breaks the rule %s", rule.Rule), idsOf(rule.Columns)
		for _, row := range rows {
			if broken[row] == nil && binds(int(row), ids) {
				broken[row] = cause
			}
		}
	}
	return broken, nil
}
