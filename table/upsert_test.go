package table_test

import (
	"context"
	"errors"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// headed is textRows with only the columns that a header names.
func headed(header string, rows ...string) table.Source {
	return func(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
		s, err := schema.Select(s, strings.Split(header, "|")...)
		if err != nil {
			return func(yield func(arrow.RecordBatch, error) bool) {
				yield(array.NewRecordBatch(arrow.NewSchema(nil, nil), nil, 0), err)
			}
		}
		return textRows(rows...)(ctx, s, zone)
	}
}

var byID = table.Merge{Key: []string{"id"}}

// merges upserts rows, checks the counts, and checks that a repeat does nothing.
func (tb tbl) merges(rows table.Source, how table.Merge, added, updated, deleted int64) {
	tb.t.Helper()
	want := table.RowCounts{AddedRows: added, UpdatedRows: updated, DeletedRows: deleted}
	if got := must(tb.Upsert(tb.t.Context(), rows, how))(tb.t); got.RowCounts != want {
		tb.t.Errorf("the upsert did %+v, want %+v", got.RowCounts, want)
	}
	before := tb.entry().Location
	if again := must(tb.Upsert(tb.t.Context(), rows, how))(tb.t); again != (table.Commit{}) || tb.entry().Location != before {
		tb.t.Errorf("the repeat did %+v", again)
	}
}

func (tb tbl) refusesUpsert(rows table.Source, how table.Merge, is error, parts ...string) {
	tb.t.Helper()
	before := tb.entry().Location
	_, err := tb.Upsert(tb.t.Context(), rows, how)
	if wantError(tb.t, err, parts...); is != nil && !errors.Is(err, is) {
		tb.t.Errorf("got %v, want %v", err, is)
	}
	if tb.entry().Location != before {
		tb.t.Error("a refused upsert changed the table")
	}
}

func TestUpsertSetsAndClearsValuesButRefusesNullKeys(t *testing.T) {
	tb := newLake(t).create("n.t", "id long, v int")
	tb.add("1|NULL", "2|9", "3|3", "NULL|0")
	tb.merges(headed("id|v", "1|4", "2|NULL", "3|3", "0|1"), byID, 1, 2, 0)
	tb.refusesUpsert(headed("id|v", "7|7", "NULL|1"), byID, table.ErrNullKey, `"id"`, "row 2")
	tb.expect(everything, "0|1", "1|4", "2|NULL", "3|3", "NULL|0")
}

func TestUpsertNeedsToKnowWhichDuplicateIsLatest(t *testing.T) {
	tb := newLake(t).create("n.t", "id long, v string, at int")
	rows := headed("id|v|at", "5|a|2", "6|x|1", "5|b|1", "6|y|1")
	tb.refusesUpsert(rows, byID, table.ErrDuplicateKey, "id = 5", "rows 1 and 3")
	latest := table.Merge{Key: byID.Key, LatestBy: "at"}
	tb.merges(rows, latest, 2, 0, 0)
	tb.expect(everything, "5|a|2", "6|y|1")
	tb.merges(headed("id|v|at", "5|old|1", "6|tie|1"), latest, 0, 1, 0)
	tb.expect(everything, "5|a|2", "6|tie|1")
	tb.refusesUpsert(headed("id|v|at", "5|c|NULL"), latest, nil, `"at"`, "latest")
}
