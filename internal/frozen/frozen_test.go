package frozen

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/quality"
	"github.com/lakekit/lakekit/table"
)

// What every archive holds.
var (
	firstOrders = []string{"1|2026-07-01|Oslo|1", "2|2026-07-02|NULL|2", "3|2026-07-03|Bergen|3"}
	mainOrders  = []string{"1|2026-07-01|Oslo|1|NULL", "3|2026-07-03|Tromsø|30|NULL", secondBatch}
	viewName    = catalog.Ident{Namespace: "sales", Table: "large_orders"}
)

const (
	secondBatch  = "4|2026-08-04|Oslo|4|gift"
	auditedOrder = "5|2026-08-05|Bodø|5|NULL"
	viewQuery    = "SELECT id FROM orders WHERE units > 10"
)

var everything = table.AllRows()

func TestWarehousesOfEarlierVersions(t *testing.T) {
	archives := tabletest.Must(filepath.Glob("testdata/*.zip"))(t)
	if len(archives) == 0 {
		t.Fatal("testdata has no warehouses")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			t.Parallel()
			checkArchive(t, archive)
		})
	}
}

func checkArchive(t *testing.T, archive string) {
	packed, folder := tabletest.Must(zip.OpenReader(archive))(t), t.TempDir()
	defer packed.Close()
	if err := os.CopyFS(folder, packed); err != nil {
		t.Fatal(err)
	}
	l := openLake(t, folder)
	l.verify()
	l.readOrders()
	l.readView()
	l.resumeConsumer()
	l.resumeChecks()
	l.resumeWriter()
	l.resumeLoads()
	l.maintain()
	l.verify()
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// verify reads every file of every snapshot.
func (l lake) verify() {
	tabletest.Verify(l.t, l.Catalog)
	visits := tabletest.Must(l.Open("sales.visits").Entry(l.t.Context()))(l.t)
	tabletest.VerifyTable(l.t, l.Catalog, catalog.LedgerOf(visits.Metadata.UUID).String())
}

func (l lake) readOrders() {
	t, orders := l.t, l.Open("sales.orders")
	orders.Expect(everything, mainOrders...)
	orders.Expect(table.At("first"), firstOrders...)
	orders.Expect(table.At("audit"), append([]string{auditedOrder}, mainOrders...)...)
	orders.Expect(table.Where("day >= '2026-08-01'"), secondBatch)
	want(t, "labelled commits", len(tabletest.Must(orders.History(t.Context(), table.Labelled("run", "r2")))(t)), 1)

	meta := tabletest.Must(orders.Entry(t.Context()))(t).Metadata
	head := tabletest.Must(meta.Head("main"))(t)
	if deletes := head.Summary["total-delete-files"]; deletes == "" || deletes == "0" {
		t.Error("the table has no delete files")
	}
}

func (l lake) readView() {
	view := tabletest.Must(l.Catalog.(catalog.Served).LoadView(l.t.Context(), viewName))(l.t)
	want(l.t, "the view", *view.Metadata.Current().Representations[0].SQL, viewQuery)
}

func (l lake) resumeConsumer() {
	type order struct {
		ID    int64 `iceberg:"id"`
		Units int32 `iceberg:"units"`
	}
	t, orders := l.t, l.Open("sales.orders")
	for _, expected := range []string{"[+3:30 +4:4 -2:2 -3:3]", "[]"} {
		var got []string
		changes := orders.ChangesFor("billing")
		for change, err := range table.ReadChanges[order](t.Context(), changes) {
			l.check(err)
			sign := "+"
			if change.Deleted {
				sign = "-"
			}
			got = append(got, fmt.Sprintf("%s%d:%d", sign, change.Row.ID, change.Row.Units))
		}
		slices.Sort(got)
		want(t, "the consumer's changes", fmt.Sprint(got), expected)
		l.check(changes.Ack(t.Context()))
	}
}

func (l lake) resumeChecks() {
	t, ctx, orders := l.t, l.t.Context(), l.Open("sales.orders")
	_, err := orders.Append(ctx, tabletest.TextRows("9|2026-08-09|Oslo|0|NULL"))
	if _, refused := errors.AsType[*table.RuleError](err); !refused {
		t.Errorf("a row that breaks a check gave %v", err)
	}
	tabletest.Must(orders.CreateBranch(ctx, table.Ref{Name: "twice"}))(t)
	tabletest.Must(orders.Append(ctx, tabletest.TextRows(secondBatch), table.OnBranch("twice")))(t)
	_, err = quality.Publish(ctx, orders.Table, "twice")
	if _, refused := errors.AsType[*quality.FailedError](err); !refused {
		t.Errorf("publishing a repeated key gave %v", err)
	}
	orders.Expect(everything, mainOrders...)
}

func (l lake) nightly() table.WriterRecord {
	record := tabletest.Must(l.Open("sales.orders").Writer(l.t.Context(), "nightly"))(l.t)
	if record == nil {
		l.t.Fatal("the writer's record is lost")
	}
	return *record
}

func (l lake) resumeWriter() {
	t, ctx, orders := l.t, l.t.Context(), l.Open("sales.orders")
	want(t, "the checkpoint", l.nightly().Checkpoint, "offset 4")
	again := tabletest.Must(orders.Append(ctx, tabletest.TextRows(secondBatch), table.Batch("nightly", 2, "offset 4")))(t)
	want(t, "batch 2 is a repeat", again.Repeat, true)

	const next = "6|2026-08-06|Oslo|6|NULL"
	_, err := orders.Append(ctx, tabletest.TextRows(next), table.Batch("nightly", 4, ""))
	want(t, "batch 4 is fenced", errors.Is(err, table.ErrFenced), true)
	tabletest.Must(orders.Append(ctx, tabletest.TextRows(next), table.Batch("nightly", 3, "offset 5")))(t)
	tabletest.Must(quality.Publish(ctx, orders.Table, "audit"))(t)
	// Its file has deletes already, which the new ones must keep.
	tabletest.Must(orders.Delete(ctx, table.Where("id = 1")))(t)
	orders.Expect(everything, append([]string{auditedOrder, next}, mainOrders[1:]...)...)
}

func (l lake) resumeLoads() {
	t := l.t
	l.put("drop/wednesday.csv", "id,page\n4,home\n")
	pass := tabletest.Must(l.ingestDrop())(t)
	want(t, "files known", pass.Known, 2)
	want(t, "files loaded", pass.Count(ingest.FileLoaded), 1)

	want(t, "the load is a repeat", tabletest.Must(l.loadOnce("2026-07-25", "backfill.csv"))(t).Repeat, true)
	_, err := l.loadOnce("2026-07-25", "drop/monday.csv")
	want(t, "other input under its ID is refused", errors.Is(err, ingest.ErrIDReused), true)
	l.Open("sales.visits").Expect(everything, "1|home", "2|cart", "3|help", "4|home")
}

func (l lake) maintain() {
	t, ctx, orders := l.t, l.t.Context(), l.Open("sales.orders")
	before := orders.Rows()
	compaction := tabletest.Must(maintenance.PlanCompaction(ctx, orders.Table, maintenance.CompactOptions{Full: true}))(t)
	tabletest.Must(compaction.Run(ctx))(t)
	expiry := tabletest.Must(maintenance.PlanExpiry(ctx, orders.Table, maintenance.ExpireOptions{MaxSnapshots: 1}))(t)
	tabletest.Must(expiry.Run(ctx))(t)
	orders.Expect(everything, before...)
	orders.Expect(table.At("first"), firstOrders...)
	want(t, "the writer's batch", l.nightly().Batch, 3)
}
