package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/server/internal/access"
	"github.com/lakekit/lakekit/server/internal/schedule"
)

// recordRun logs and counts what a run of maintenance did, as for any client.
func (s *Server) recordRun(run schedule.Run) {
	ctx := access.With(context.Background(), access.Principal{Name: "schedule"}, &s.log)
	for _, t := range run.Tables {
		for _, step := range t.Steps {
			if step.SnapshotsExpired+step.FilesDeleted+step.FilesRewritten > 0 {
				access.Changed(ctx, step.Step, t.Table)
			}
			if step.Status == maintenance.MaintainFailed {
				access.Failed(ctx, fmt.Errorf("%s of %s: %s", step.Step, t.Table, step.Reason))
			}
		}
	}
	outcome := maintenance.MaintainDone
	switch {
	case run.Error != "":
		outcome = maintenance.MaintainFailed
		access.Failed(ctx, errors.New(run.Error))
	case run.Failed > 0:
		outcome = maintenance.MaintainFailed
	case run.Stopped > 0:
		outcome = maintenance.MaintainStopped
	default:
		s.metrics.maintained.SetToCurrentTime()
	}
	s.metrics.runs.WithLabelValues(string(outcome)).Inc()
	s.log.Logger.InfoContext(ctx, "maintenance", "outcome", outcome, "tables", len(run.Tables), "failed", run.Failed, "seconds", run.Seconds)
}
