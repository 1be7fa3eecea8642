package schedule

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/maintenance"
)

// runsKept is how many runs are remembered.
const runsKept = 20

// A Run is one round of maintenance that has ended. Lists of them have the newest first.
type Run struct {
	maintenance.MaintainReport
	// Error says why the run as a whole failed. A table's failure is in its steps.
	Error string `json:"error,omitempty"`
}

// A Schedule is safe for concurrent use.
type Schedule struct {
	Catalog catalog.Catalog
	// Every is the pause between the end of one run and the start of the next.
	Every time.Duration
	// Ended is told of each run.
	Ended func(Run)

	keeping sync.Mutex
	mu      sync.Mutex
	runs    []Run
}

// Runs returns the last runs, which the caller must not change.
func (s *Schedule) Runs() []Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.runs
}

// Keep runs maintenance until the context ends. The first run starts at once, or a
// server that restarts often would never have one. Of several calls, only one works.
func (s *Schedule) Keep(ctx context.Context) {
	if !s.keeping.TryLock() {
		return
	}
	defer s.keeping.Unlock()
	for ctx.Err() == nil {
		run := s.run(ctx)
		s.mu.Lock()
		s.runs = append([]Run{run}, s.runs[:min(len(s.runs), runsKept-1)]...)
		s.mu.Unlock()
		s.Ended(run)
		select {
		case <-time.After(s.Every):
		case <-ctx.Done():
		}
	}
}

func (s *Schedule) run(ctx context.Context) (run Run) {
	run.Started = time.Now().UTC()
	defer func() {
		// As net/http does for a request: one table must not end the server at each start.
		if cause := recover(); cause != nil {
			run.Error = wording.Redact(fmt.Sprint("panic: ", cause))
		}
	}()
	var err error
	run.MaintainReport, err = maintenance.Maintain(ctx, s.Catalog, "", maintenance.MaintainOptions{})
	if err != nil && !errors.Is(err, maintenance.ErrPartlyMaintained) {
		run.Error = wording.Redact(err.Error())
	}
	for _, t := range run.Tables {
		for i := range t.Steps {
			t.Steps[i].Reason = wording.Redact(t.Steps[i].Reason)
		}
	}
	return run
}
