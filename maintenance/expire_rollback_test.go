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
