package maintenance_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

func TestAnAbandonedSnapshotExpiresWithoutItsParentsFiles(t *testing.T) {
	l, ctx := tabletest.NewLake(t), t.Context()
	tb := l.Create("a.t", "v int")
	tb.Add("1")
	fork := table.AtSnapshot(tb.Add("2").SnapshotID)
	tb.Add("3")
	tabletest.Must(tb.Rollback(ctx, fork))(t)
	tabletest.Must(tb.Overwrite(ctx, tabletest.TextRows("4"), table.AllRows()))(t)

	plan := tabletest.Must(maintenance.PlanExpiry(ctx, tb.Table, maintenance.ExpireOptions{OlderThan: time.Now().Add(time.Millisecond), RetainLast: 3}))(t)
	if report := tabletest.Must(plan.Run(ctx))(t); report.Expired != 1 || report.Files != 3 {
		t.Errorf("got %+v, want the abandoned snapshot gone with its list, manifest and data file", report)
	}
	l.Reopen().Open("a.t").Expect(fork, "1", "2")
}

func TestWritersFollowABranchToATagWhoseHistoryHasExpired(t *testing.T) {
	tb, ctx := tabletest.NewLake(t).Create("a.t", "v int"), t.Context()
	load := func(writer string, batch int64, opts ...table.WriteOption) {
		tabletest.Must(tb.Append(ctx, tabletest.TextRows("1"), append(opts, table.Batch(writer, batch, ""))...))(t)
	}
	load("early", 1)
	tabletest.Must(tb.CreateBranch(ctx, table.Ref{Name: "dev"}))(t)
	load("aside", 1, table.OnBranch("dev"))
	tb.Add("2")
	tabletest.Must(tb.CreateTag(ctx, table.Ref{Name: "good"}))(t)
	load("early", 2)
	load("late", 1)
	tb.Add("3")
	plan := tabletest.Must(maintenance.PlanExpiry(ctx, tb.Table, maintenance.ExpireOptions{OlderThan: time.Now().Add(time.Millisecond)}))(t)
	tabletest.Must(plan.Run(ctx))(t)

	tabletest.Must(tb.CreateBranch(ctx, table.Ref{Name: "dev", At: table.At("good"), Replace: true}))(t)
	for writer, want := range map[string]int64{"early": 1, "aside": 0, "late": 0} {
		var got int64
		if record := tabletest.Must(tb.Writer(ctx, writer, table.OnBranch("dev")))(t); record != nil {
			got = record.Batch
		}
		if got != want {
			t.Errorf("writer %s stands at batch %d, want %d", writer, got, want)
		}
	}
}

func TestWritersFollowARollbackToALineThatNoRefKept(t *testing.T) {
	tb, ctx := tabletest.NewLake(t).Create("a.t", "v int"), t.Context()
	expire := func(ids ...int64) {
		if _, _, err := tb.Expire(ctx, func(*metadata.Table) (table.Expiry, error) { return table.Expiry{Snapshots: ids}, nil }); err != nil {
			t.Fatal(err)
		}
	}
	load := func() table.Commit {
		return tabletest.Must(tb.Append(ctx, tabletest.TextRows("2"), table.Batch("w", 1, "offset 2")))(t)
	}
	first, batch := tb.Add("1").SnapshotID, load().SnapshotID
	next, last := tb.Add("3").SnapshotID, tb.Add("4").SnapshotID
	tabletest.Must(tb.Rollback(ctx, table.AtSnapshot(first)))(t)
	expire(batch)
	expire(next)

	tabletest.Must(tb.Rollback(ctx, table.AtSnapshot(last)))(t)
	if !load().Repeat {
		t.Error("a batch whose rows came back was loaded again")
	}

	tb.Add("5")
	expire(first, last)
	properties := tabletest.Must(tb.Entry(ctx))(t).Metadata.Properties
	for key := range properties {
		if strings.Contains(key, fmt.Sprint(next)) || strings.Contains(key, fmt.Sprint(last)) {
			t.Errorf("%s has outlasted its snapshot", key)
		}
	}
}
