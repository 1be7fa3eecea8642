package maintenance_test

import (
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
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
