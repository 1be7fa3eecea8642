package console

import (
	"context"
	"slices"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/server/internal/access"
	"github.com/lakekit/lakekit/server/internal/schedule"
)

const (
	runsPerPage  = 10
	stepsPerPage = 50
)

type maintenanceView struct {
	Scheduled bool
	Runs      []listedRun
	// Chosen is the run whose steps are shown, if there has been one.
	Chosen            *listedRun
	Steps             []listedStep
	Pager, StepsPager pager
}

// A listedRun has only the tables that the principal may read.
type listedRun struct {
	ID      string
	Started time.Time
	Took    time.Duration
	Error   string

	Tables, Changed, Stopped, Failed int64
	steps                            []listedStep
}

type listedStep struct {
	Table string
	maintenance.MaintainStep
}

func (c *console) maintenance(ctx context.Context, p *page) error {
	v := &maintenanceView{Scheduled: c.runs != nil}
	if p.Title, p.Maintenance = "Maintenance", v; c.runs == nil {
		return nil
	}
	var runs []schedule.Run
	runs, v.Pager = paged(p.address, "page", c.runs(), runsPerPage)
	for _, run := range runs {
		v.Runs = append(v.Runs, listRun(run, access.From(ctx)))
	}
	if len(v.Runs) > 0 {
		v.Chosen = &v.Runs[max(slices.IndexFunc(v.Runs, func(r listedRun) bool { return r.ID == p.Param("run") }), 0)]
		v.Steps, v.StepsPager = paged(p.address, "steps", v.Chosen.steps, stepsPerPage)
	}
	return nil
}

func listRun(run schedule.Run, principal access.Principal) listedRun {
	listed := listedRun{
		ID: run.Started.UTC().Format(time.RFC3339Nano), Started: run.Started.UTC(),
		Took: time.Duration(run.Seconds * float64(time.Second)).Round(time.Millisecond),
	}
	if listed.Error = run.Error; run.Error != "" && !principal.CanRead(access.Everything) {
		listed.Error = "The run failed. The server's log says why." // the reason may name any table
	}
	var failures, others []listedStep
	for _, t := range run.Tables {
		if name, err := catalog.ParseIdent(t.Table); err != nil || !principal.CanRead(name.Namespace) {
			continue
		}
		switch listed.Tables++; t.Status {
		case maintenance.MaintainDone:
			listed.Changed++
		case maintenance.MaintainStopped:
			listed.Stopped++
		case maintenance.MaintainFailed:
			listed.Failed++
		}
		for _, step := range t.Steps {
			if step.Status == maintenance.MaintainFailed {
				failures = append(failures, listedStep{t.Table, step})
			} else if step.Status != maintenance.MaintainNotNeeded || step.Reason != "" {
				others = append(others, listedStep{t.Table, step})
			}
		}
	}
	listed.steps = slices.Concat(failures, others)
	return listed
}
