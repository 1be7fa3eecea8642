package table_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

type change = table.Change[string]

func rowsGoBy(mode metadata.RowMode) table.Option {
	return table.Properties(map[string]string{"write.delete.mode": string(mode), "write.update.mode": string(mode), "write.merge.mode": string(mode)})
}

// changeLines returns the table's columns among those of changes, and each row as text.
func changeLines(ctx context.Context, t tabletest.Failer, c *table.Changes) (columns *schema.Schema, lines []change) {
	t.Helper()
	fields := must(c.Schema(ctx))(t).Fields()
	last := len(fields) - 1
	columns = iceberg.NewSchema(0, fields[:last]...)
	for b, err := range c.Batches(ctx) {
		kinds := must(b, err)(t).Column(last).(*array.String)
		for row, line := range randrows.Lines(columns, array.NewRecordBatch(schema.ToArrow(columns), b.Columns()[:last], b.NumRows())) {
			lines = append(lines, change{Row: line, Deleted: kinds.Value(row) == table.Deleted})
		}
	}
	if count := must(c.Count(ctx))(t); count != int64(len(lines)) {
		t.Fatal("the changes count ", count, " rows, but yield ", len(lines))
	}
	return columns, lines
}

type numbered struct {
	ID int64  `iceberg:"id"`
	V  string `iceberg:"v"`
}

// expectChanges checks changes in order, each as "+1a" or "-1a".
func expectChanges(t *testing.T, c *table.Changes, want ...string) {
	t.Helper()
	var got []string
	for change, err := range table.ReadChanges[numbered](t.Context(), c) {
		sign := map[bool]string{false: "+", true: "-"}[must(change, err)(t).Deleted]
		got = append(got, fmt.Sprint(sign, change.Row.ID, change.Row.V))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got changes %q, want %q", got, want)
	}
}

const numberedColumns = "id long not null, v string not null"

func after(c table.Commit) table.Point { return table.AtSnapshot(c.SnapshotID) }

func TestChangesAreNet(t *testing.T) {
	for _, mode := range []metadata.RowMode{metadata.CopyOnWrite, metadata.MergeOnRead} {
		ctx, head := t.Context(), table.Point{}
		tb := newLake(t).create("a.t", numberedColumns, rowsGoBy(mode))
		expectChanges(t, tb.Changes(head, head))
		first := tb.Add("1|a", "2|b", "2|b", "3|c")
		updated := must(tb.Update(ctx, table.Set{"v": "z"}, table.Where("id = 1")))(t)
		must(tb.Delete(ctx, table.Where("id = 2")))(t)
		tb.Add("2|b", "4|d", "5|e")
		must(tb.Delete(ctx, table.Where("id = 4")))(t)

		expectChanges(t, tb.Changes(after(first), head), "-1a", "-2b", "+1z", "+5e")
		expectChanges(t, tb.Changes(after(first), head, table.Limit(3)), "-1a", "-2b", "+1z")
		expectChanges(t, tb.Changes(after(first), head, table.Select("id")), "-2", "+5")
		expectChanges(t, tb.Changes(after(first), head, table.Where("v < 'c'")), "-1a", "-2b")
		expectChanges(t, tb.Changes(table.BeforeSnapshot(updated.SnapshotID), after(updated)), "-1a", "+1z")
		expectChanges(t, tb.Changes(after(updated), after(first)), "-1z", "+1a")
		expectChanges(t, tb.Changes(table.BeforeSnapshot(first.SnapshotID), after(first)), "+1a", "+2b", "+2b", "+3c")
	}
}

func TestChangesReadOnlyWhatChanged(t *testing.T) {
	l := newLake(t)
	l.Damaged()
	tb := l.create("a.t", numberedColumns, table.PartitionBy("v"))
	tb.Add("1|a", "2|a")
	needless := slices.Concat(l.files(".parquet"), l.files("-m0.avro"))
	if len(needless) != 2 {
		t.Fatalf("want a data file and its manifest, got %q", needless)
	}
	from := tb.Add("3|b", "4|b")
	tb.Add("5|c")
	must(tb.Delete(t.Context(), table.Where("id = 3")))(t)
	before := l.files(".parquet")
	l.compactBranch(tb, metadata.Main)
	needless = append(needless, slices.DeleteFunc(l.files(".parquet"), func(path string) bool { return slices.Contains(before, path) })...)
	tb.Add("6|a")

	for _, path := range needless {
		must(0, os.Remove(path))(t)
	}
	expectChanges(t, l.reopen().open("a.t").Changes(after(from), table.Point{}), "-3b", "+5c", "+6a")
}

func TestChangesNeedNoHistoryBetweenTheirPoints(t *testing.T) {
	l := newLake(t)
	tb := l.create("a.t", numberedColumns)
	first, second := tb.Add("1|a"), tb.Add("2|b")
	l.compactBranch(tb, metadata.Main)
	compacted := tb.entry().Metadata.Refs[metadata.Main].SnapshotID
	l.elsewhere(tb, expire(second))
	expectChanges(t, tb.Changes(after(first), table.Point{}), "+2b")

	_, err := tb.Changes(table.BeforeSnapshot(compacted), table.Point{}).Count(t.Context())
	wantError(t, err, "a.t", "has expired")
	_, err = tb.Changes(after(second), table.Point{}).Count(t.Context())
	wantError(t, err, fmt.Sprint(second.SnapshotID))
}

func TestChangesRefuseWhatTheyCannotGive(t *testing.T) {
	tb := newLake(t).create("a.t", "id long, _change string", table.FormatVersion(3))
	for want, opt := range map[string]table.ScanOption{
		"column _change of its own": everything, "not _row_id": table.Select("_row_id"), "aggregated": table.Aggregate("count(*)"), "nope": table.Where("nope = 1"),
	} {
		_, err := tb.Changes(table.Point{}, table.Point{}, opt).Schema(t.Context())
		wantError(t, err, "a.t", want)
	}
}
