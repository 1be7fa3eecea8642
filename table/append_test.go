package table_test

import (
	"context"
	"errors"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

type order struct {
	ID    int64     `iceberg:"order_id"`
	At    time.Time `iceberg:"ordered_at"`
	City  *string   `iceberg:"city,id=3"`
	Items []string  `iceberg:"items"`
}

func someOrders(n int) []order {
	orders := make([]order, n)
	for i := range orders {
		orders[i] = order{ID: int64(i), At: time.Date(2026, 7, 25, 0, i, 0, 0, time.UTC), Items: []string{"tea"}}
		if i%3 == 0 {
			orders[i].City = new("Oslo")
		}
	}
	return orders
}

func readAll[T any](t *testing.T, scan *table.Scan) []T {
	t.Helper()
	var rows []T
	for row, err := range table.Read[T](t.Context(), scan) {
		rows = append(rows, must(row, err)(t))
	}
	return rows
}

// meanwhile returns rows that run do once the write has loaded the table.
func meanwhile(do func(), rows table.Source) table.Source {
	return func(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
		do()
		return rows(ctx, s, zone)
	}
}

func TestEverySourceComesBackWhole(t *testing.T) {
	ctx, l, orders := t.Context(), newLake(t), someOrders(5000)
	first, _, err := table.CreateWith(ctx, l, "sales.first", schema.MustOf[order](), table.Rows(orders))
	must(first, err)(t)
	for name, rows := range map[string]table.Source{
		"rows":    table.Rows(orders),
		"seq":     table.Seq(slices.Values(orders)),
		"seq2":    table.Seq2(table.Read[order](ctx, first.Scan())),
		"batches": table.Batches(first.Scan().Batches(ctx)),
	} {
		tb := must(table.Create(ctx, l, "sales."+name, schema.MustOf[order](), table.PartitionBy("day(ordered_at)")))(t)
		if commit := must(tb.Append(ctx, rows))(t); commit.AddedRows != 5000 || commit.AddedFiles != 4 {
			t.Errorf("%s: got %+v, want 5000 rows in 4 files", name, commit)
		}
		got := readAll[order](t, l.reopen().open("sales."+name).Scan())
		slices.SortFunc(got, func(a, b order) int { return int(a.ID - b.ID) })
		if diff := cmp.Diff(orders, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestALostSwapIsCommittedOnTopOfTheWinner(t *testing.T) {
	l := newLake(t)
	tb := l.create("a.t", "v int")
	tb.Add("1")
	var winner table.Commit
	loser := must(tb.Append(t.Context(), meanwhile(func() { winner = l.reopen().open("a.t").Add("2") }, textRows("3"))))(t)

	tb.Expect(everything, "1", "2", "3")
	head := must(tb.entry().Metadata.Head(metadata.Main))(t)
	if head.ID != loser.SnapshotID || *head.ParentID != winner.SnapshotID || head.SequenceNumber != 3 || head.Summary["total-records"] != "3" {
		t.Errorf("the snapshot does not follow the winner %d: %+v", winner.SnapshotID, head)
	}
	if data, avro := len(l.files(".parquet")), len(l.files(".avro")); data != 3 || avro != 6 {
		t.Errorf("found %d data files and %d manifests and lists, want 3 and 6", data, avro)
	}
}

func TestAHandleDoesNotWriteToAnotherTableOfItsName(t *testing.T) {
	l := newLake(t)
	replace := func() {
		must(0, l.Drop(t.Context(), must(catalog.ParseIdent("a.t"))(t)))(t)
		l.create("a.t", "v int")
	}
	tb := l.create("a.t", "v int")
	_, during := tb.Append(t.Context(), meanwhile(replace, textRows("1")))
	_, after := tb.Append(t.Context(), textRows("2"))
	if !errors.Is(during, metadata.ErrReplaced) || !errors.Is(after, metadata.ErrReplaced) {
		t.Errorf("got %v and %v, want ErrReplaced", during, after)
	}
	l.open("a.t").Expect(everything)
}

func TestAFailedAppendLeavesNothing(t *testing.T) {
	type id struct {
		ID *int64 `iceberg:"id"`
	}
	ids := make([]id, 1000)
	for i := range 999 {
		ids[i].ID = new(int64(i))
	}
	l := newLake(t)
	tb := l.create("a.t", "id int not null", table.PartitionBy("bucket(4, id)"), table.Properties(map[string]string{"write.target-file-size-bytes": "100"}))
	tb.Add("7")
	before := l.files("")
	for cause, rows := range map[string]table.Source{
		`column "id", row 1000`: table.Rows(ids),
		`column "id", row 1:`:   table.Rows([]id{{new(int64(1 << 40))}}),
		"order_id":              table.Rows(someOrders(1)),
		"the feed broke": table.Seq2(func(yield func(id, error) bool) {
			for _, row := range ids[:999] {
				yield(row, nil)
			}
			yield(id{}, errors.New("the feed broke"))
		}),
		"nil": nil,
	} {
		_, err := tb.Append(t.Context(), rows)
		wantError(t, err, "table a.t", cause)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := tb.Append(ctx, meanwhile(cancel, table.Rows(ids[:999]))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	tb.Expect(everything, "7")
	if diff := cmp.Diff(before, l.files("")); diff != "" {
		t.Errorf("files (-before +after):\n%s", diff)
	}
}

func TestNoRowsMakeNoSnapshot(t *testing.T) {
	tb := newLake(t).create("a.t", "v int")
	if commit := tb.Add(); commit != (table.Commit{}) || tb.entry().Metadata.NumSnapshots() != 0 {
		t.Errorf("got %+v", commit)
	}
}

func TestCreateWithIsAllOrNothing(t *testing.T) {
	ctx, l, s := t.Context(), newLake(t), must(schema.Parse("v int"))(t)
	_, _, err := table.CreateWith(ctx, l, "a.t", s, textRows("x"))
	wantError(t, err, `"x"`)
	if _, err := table.Open(ctx, l, "a.t"); !errors.Is(err, catalog.ErrNoTable) {
		t.Fatalf("after a failed load: got %v, want ErrNoTable", err)
	}
	for _, row := range []string{"1", "2"} {
		_, commit, err := table.CreateWith(ctx, l, "a.t", s, textRows(row), table.IfNotExists())
		must(commit, err)(t)
	}
	if _, _, err := table.CreateWith(ctx, l, "a.t", s, textRows("3")); !errors.Is(err, catalog.ErrTableExists) {
		t.Errorf("got %v, want ErrTableExists", err)
	}
	l.open("a.t").Expect(everything, "1", "2")
}

func TestThousandsOfPartitionsInASmallBudget(t *testing.T) {
	type row struct{ Key, Round int }
	tb := newLake(t, inMemory()).create("a.t", "key long, round long", table.PartitionBy("key"), table.MemoryBudget(1<<20))
	commit := must(tb.Append(t.Context(), table.Seq(func(yield func(row) bool) {
		for i := range 200_000 {
			if !yield(row{i % 2000, i / 2000}) {
				return
			}
		}
	})))(t)
	if commit.AddedRows != 200_000 || commit.AddedFiles != 2000 {
		t.Errorf("got %+v, want one file for each of 2000 partitions", commit)
	}
	if got := len(tb.Rows(table.Where("round = 99"))); got != 2000 {
		t.Errorf("got %d rows of the last round, want 2000", got)
	}
}
