package quality

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// loads returns up to n of the commits that brought rows and were not reverted, newest first.
func (c checker) loads(ctx context.Context, n int) (loads []table.Event, _ error) {
	reverted := map[int64]bool{}
	for e, err := range c.scan.Commits(ctx) {
		switch {
		case err != nil:
			return nil, err
		case reverted[e.SnapshotID] || reverted[e.FromID]:
		case e.RevertedID != 0:
			reverted[e.RevertedID] = true
		case isLoad(e):
			if loads = append(loads, e); len(loads) == n {
				return loads, nil
			}
		}
	}
	return loads, nil
}

func isLoad(e table.Event) bool {
	switch e.Edit {
	case "overwrite": // even one that left nothing
		return true
	case "", "upsert":
		return e.Operation != "replace" && loaded(e) > 0
	}
	return false
}

func loaded(e table.Event) int64 { return e.AddedRows + e.UpdatedRows }

func (c checker) rowCount(ctx context.Context, check table.Check) (Result, error) {
	loads, err := c.loads(ctx, 2)
	if err != nil || len(loads) < 2 {
		return Result{Passed: true, Finding: "there are not two loads to compare"}, err
	}
	now, before := loaded(loads[0]), loaded(loads[1])
	return Result{
		// Any load may follow one that emptied the table, or none ever could.
		Passed:  before == 0 && now > 0 || math.Abs(float64(now-before))*100 <= check.Percent*float64(before),
		Finding: fmt.Sprintf("the newest load has %s, and the one before had %s", wording.Count(now, "row"), humanize.Comma(before)),
	}, nil
}

func (c checker) freshLoad(ctx context.Context, check table.Check) (Result, error) {
	loads, err := c.loads(ctx, 1)
	if err != nil || len(loads) == 0 {
		return Result{Finding: "the table's history has no load"}, err
	}
	at := loads[0].Time
	return Result{Passed: time.Since(at) <= check.MaxAge, Finding: "the newest load was at " + at.In(c.zone).Format(time.RFC3339)}, nil
}

// freshColumn looks for one recent row, which statistics nearly always prove or rule out.
func (c checker) freshColumn(ctx context.Context, check table.Check) (Result, error) {
	name := schema.QuotedName(c.schema, check.Columns[0])
	recent, err := c.rows(table.Where(name+" >= ?", time.Now().Add(-check.MaxAge).In(c.zone)), table.Limit(1)).Count(ctx)
	if err != nil || recent > 0 {
		return Result{Passed: true}, err
	}
	newest := c.rows(table.Aggregate("max(" + name + ") as newest"))
	answer, err := newest.Schema(ctx)
	if err != nil {
		return Result{}, err
	}
	r := Result{Finding: "no row is that recent"}
	for b, err := range newest.Batches(ctx) {
		if err != nil {
			return r, err
		}
		if b.NumRows() > 0 && b.Column(0).IsValid(0) {
			r.Samples = []string{rowio.Quote(b, 0, rowio.Leaves(answer), c.zone)}
		}
	}
	return r, nil
}
