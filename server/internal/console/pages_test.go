package console

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/server/internal/schedule"
	"github.com/lakekit/lakekit/table"
)

func newOrders(t *testing.T) (site, tabletest.Lake, tabletest.Table) {
	lake := tabletest.NewLake(t)
	orders := lake.Create("sales.orders", "id long not null, city string, qty int", table.PartitionBy("city"))
	return newSite(t, lake, nil), lake, orders
}

func ordersPage(page string, pairs ...any) string { return link(page, "sales.orders", pairs...) }

func TestEmptyCatalogAndEmptyTable(t *testing.T) {
	newSite(t, tabletest.NewLake(t), nil).get("/").has("There are no tables")
	s, _, _ := newOrders(t)
	s.get(ordersPage("table")).has("Rows 0", "Partitioned by city")
	s.get(ordersPage("history")).has("Nothing has been committed")
	s.get(ordersPage("files")).has("There are no data files")
	s.get(ordersPage("rows")).has("0 rows", "qty int")
	s.get("/console/maintenance").has("no schedule")
}

func TestHealthFollowsCommits(t *testing.T) {
	s, _, orders := newOrders(t)
	orders.Add("1|Oslo|2")
	s.get(ordersPage("table")).has("Rows 1", "Data files 1").lacks("needs attention")
	s.get("/").has("1 table in 1 namespace", "sales.orders healthy 1 ")
	for i := range 12 {
		orders.Add(fmt.Sprint(i+2, "|Oslo|1"))
	}
	s.get(ordersPage("table")).has("Rows 13", "Rows over time", "files needs attention", "lakectl compact sales.orders")
	s.get("/").has("sales.orders files 13 ")
}

func TestListsArePaged(t *testing.T) {
	s, lake, orders := newOrders(t)
	for i := range 55 {
		lake.Create(fmt.Sprintf("many.t%02d", i), "id long")
		orders.Add(fmt.Sprintf("%d|c%02d|1", i, i))
	}
	first := s.get("/").has("56 tables in 2 namespaces", "1–50 of 56", "many.t49").lacks("many.t50")
	s.get(first.link("Next")).has("51–56 of 56", "many.t50", "sales.orders").lacks("many.t49", "Next")
	s.get("/?page=99999999999999999999").has("51–56 of 56")
	s.get("/?page=-1").has("1–50 of 56")
	s.get("/?q=T5").has("5 tables in 1 namespace")

	s.get(s.get(ordersPage("history")).has("1–50 of 55", "55 rows").link("Last")).has("51–55 of 55", " 5 rows").lacks(" 6 rows")
	s.get(s.get(ordersPage("files")).has("55 data files").link("Next")).has("51–55 of 55", "city=c50")
}

func TestHistoryShowsBranchesTagsAndRollbacks(t *testing.T) {
	s, _, orders := newOrders(t)
	ctx := t.Context()
	first := orders.Add("1|Oslo|2")
	tabletest.Must(orders.CreateTag(ctx, table.Ref{Name: "q2"}))(t)
	tabletest.Must(orders.CreateBranch(ctx, table.Ref{Name: "audit"}))(t)
	tabletest.Must(orders.Append(ctx, tabletest.TextRows("2|Rome|1", "3|Rome|1"), table.OnBranch("audit"), table.Label("run", "7")))(t)
	orders.Add("4|Oslo|1", "5|Oslo|1", "6|Oslo|1")
	tabletest.Must(orders.Rollback(ctx, table.AtSnapshot(first.SnapshotID)))(t)

	all := s.get(ordersPage("history")).has("rolled back from", "appended 2 rows in 1 file branch audit label run=7", "not on main", "tag q2")
	s.get(all.link("Commits of branch audit")).has("appended 2 rows", "appended 1 row").lacks("appended 3 rows", "rolled back")
	s.do(http.MethodGet, ordersPage("history", "ref", "nope"), http.StatusNotFound).has("nope")
}

func TestCommitShowsRowsFilesAndSchema(t *testing.T) {
	s, _, orders := newOrders(t)
	ctx := t.Context()
	first := orders.Add("1|Oslo|2", "2|Oslo|3", "3|Rome|4")
	tabletest.Must(orders.Alter(ctx, table.RenameColumn("qty", "units")))(t)
	update := tabletest.Must(orders.Update(ctx, table.Set{"units": 9}, table.Where("id = 2")))(t)
	page := s.get(ordersPage("commit", "id", update.SnapshotID)).
		has("updated 1 row branch main", "deleted 2 Oslo 3", "inserted 2 Oslo 9", "position deletes city=Oslo 1", "renamed units field 3: qty → units").
		lacks("Rome")
	s.get(page.link(fmt.Sprint(first.SnapshotID))).has("appended 3 rows in 2 files", "inserted 3 Rome 4", "data city=Rome 1")

	gone := tabletest.Must(orders.Delete(ctx, table.Where("city = 'Rome'")))(t)
	s.get(ordersPage("commit", "id", gone.SnapshotID)).has("1 added or removed", "Size removed ", "deleted 3 Rome 4")
}

func TestSchemaFollowsFieldIDs(t *testing.T) {
	s, _, orders := newOrders(t)
	for _, change := range []table.Alteration{table.RenameColumn("qty", "units"), table.DropColumn("units"), table.AddColumn("qty", schema.String)} {
		tabletest.Must(orders.Alter(t.Context(), change))(t)
	}
	s.get(ordersPage("schema")).has("Schema 3 current", "3 dropped units changed int qty int 4 qty added string", "renamed units field 3: qty → units")
}

func TestRowsAtAPointWithPruning(t *testing.T) {
	s, _, orders := newOrders(t)
	first := orders.Add("1|Oslo|2", "2|Rome|NULL")
	var more []string
	for i := range 40 {
		more = append(more, fmt.Sprint(100+i, "|Oslo|5"))
	}
	orders.Add(more...)
	s.get(ordersPage("rows", "at", first.SnapshotID)).has("2 rows as of", "2 Rome NULL").lacks("100 Oslo")
	s.get(ordersPage("rows", "where", "city = 'Oslo' and id < 50")).
		has("files, by partition 3 1 2", "files, by column bounds 2 1 1", "row groups", "to find 1 row", "1 Oslo 2").lacks("Rome")
	some := s.get(ordersPage("rows")).has("The first 25 rows").lacks("row groups")
	s.get(some.link("Run all of it")).has("25 of 42 rows", "row groups")
	s.get(ordersPage("rows", "limit", 100)).has("42 rows as of")
	s.get(ordersPage("rows", "limit", 1<<40)).has("The first 25 rows")
	s.get(ordersPage("files", "at", first.SnapshotID)).has("2 data files")
	s.get(ordersPage("files", "where", "city = 'Rome'")).has("1 data file ").lacks("city=Oslo")
}

func TestBadRequestsSayWhy(t *testing.T) {
	s, _, orders := newOrders(t)
	orders.Add("1|Oslo|2")
	for target, want := range map[string]struct {
		status int
		words  string
	}{
		"/nothing":                              {404, "no such page"},
		"/console/table":                        {400, "namespace.table"},
		link("table", "sales.nope"):             {404, "no such table: sales.nope"},
		ordersPage("commit", "id", "x"):         {400, "no snapshot ID"},
		ordersPage("commit", "id", 1):           {404, "no such snapshot"},
		ordersPage("rows", "where", "town = 1"): {400, "town"},
		ordersPage("files", "at", "1999-01-01"): {400, "no such snapshot"},
		ordersPage("rows", "at", "in due time"): {400, "is no branch, tag or snapshot ID"},
	} {
		s.do(http.MethodGet, target, want.status).has(want.words)
	}
	s.do(http.MethodPost, ordersPage("table"), http.StatusMethodNotAllowed).has("read-only")
}

func TestADamagedTableLeavesTheListWhole(t *testing.T) {
	_, lake, orders := newOrders(t)
	orders.Add("1|Oslo|2")
	lake.Damaged("sales.lost")
	entry := tabletest.Must(lake.Create("sales.lost", "id long").Entry(t.Context()))(t)
	tabletest.Must(0, os.Remove(strings.TrimPrefix(entry.Location, "file://")))(t)
	s := newSite(t, lake.Reopen(), nil)
	s.get(ordersPage("table"))
	s.get("/").has("sales.lost unreadable", "sales.orders healthy")
}

func someRuns() []schedule.Run {
	at := time.Date(2026, 7, 25, 10, 0, 0, 0, time.UTC)
	maintained := func(name string, step maintenance.MaintainStep) maintenance.MaintainedTable {
		return maintenance.MaintainedTable{Table: name, Status: step.Status, Steps: []maintenance.MaintainStep{step}}
	}
	return []schedule.Run{
		{MaintainReport: maintenance.MaintainReport{Started: at, Seconds: 1.5, Failed: 1, Tables: []maintenance.MaintainedTable{
			maintained("sales.orders", maintenance.MaintainStep{Step: "compact", Status: maintenance.MaintainDone, FilesRewritten: 12, FilesWritten: 1}),
			maintained("hr.pay", maintenance.MaintainStep{Step: "expire", Status: maintenance.MaintainFailed, Reason: "postgres://u:hunter2@db is down"}),
		}}},
		{MaintainReport: maintenance.MaintainReport{Started: at.Add(-time.Hour)}, Error: "hr.pay cannot be listed"},
	}
}

func TestMaintenanceShowsTheLastRuns(t *testing.T) {
	s := newSite(t, tabletest.NewLake(t), someRuns)
	page := s.get("/console/maintenance").has("1 table failed 2 1 1.5s", "sales.orders compact done 12 files into 1 file", "hr.pay expire failed", "cannot be listed")
	s.get(page.link("09:00:00")).has("No step had anything to do")
	newSite(t, tabletest.NewLake(t), func() []schedule.Run { return nil }).get("/console/maintenance").has("No run has ended")
}
