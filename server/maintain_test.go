package server

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/server/internal/schedule"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// runSchedule serves until the schedule has run so many times.
func runSchedule(t *testing.T, s *Server, times int) []schedule.Run {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	record := s.schedule.Ended
	s.schedule.Ended = func(run schedule.Run) {
		record(run)
		if times--; times == 0 {
			stop()
		}
	}
	if err := s.ListenAndServe(ctx, "127.0.0.1:0"); err != nil {
		t.Fatal(err)
	}
	return s.schedule.Runs()
}

// A watchedStore counts the files below a folder that are opened or deleted.
type watchedStore struct {
	storage.Store
	folder  string
	touched *atomic.Int64
}

func (s watchedStore) watch(locations ...string) {
	for _, location := range locations {
		if strings.Contains(location, s.folder) {
			s.touched.Add(1)
		}
	}
}

func (s watchedStore) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	s.watch(location)
	return s.Store.Open(ctx, location, size)
}

func (s watchedStore) Delete(ctx context.Context, locations ...string) error {
	s.watch(locations...)
	return s.Store.Delete(ctx, locations...)
}

func TestTheScheduleAndTheConsoleKeepToTheWarehouse(t *testing.T) {
	lake, outside := tabletest.NewLake(t), t.TempDir()
	tidy := lake.Create("db.tidy", "id long")
	straying := lake.Create("db.straying", "id long", table.Properties(map[string]string{"write.data.path": outside}))
	for i := range 6 {
		tidy.Add(fmt.Sprint(i))
		straying.Add(fmt.Sprint(i))
	}
	var log strings.Builder
	store := watchedStore{storage.New(nil), outside, new(atomic.Int64)}
	s := tabletest.Must(New(lake.Reopen(catalog.Store(store)).Catalog, MaintainEvery(time.Hour), Logger(slog.New(slog.NewTextHandler(&log, nil)))))(t)

	run := runSchedule(t, s, 1)[0]
	if len(run.Tables) != 2 || run.Tables[0].Status != maintenance.MaintainFailed || run.Tables[1].Status != maintenance.MaintainDone {
		t.Errorf("got %+v", run)
	}
	if page := answer(s, "GET", "/console/rows?name=db.straying", nil).Body.String(); !strings.Contains(page, "is not inside the warehouse") {
		t.Errorf("the console shows %s", page)
	}
	if page := answer(s, "GET", "/console/maintenance", nil).Body.String(); !strings.Contains(page, "db.straying") {
		t.Errorf("the console shows no run: %s", page)
	}
	if files := tabletest.Must(os.ReadDir(outside))(t); store.touched.Load() > 0 || len(files) != 6 {
		t.Errorf("outside, %d files were touched and there are now %d", store.touched.Load(), len(files))
	}
	if rows := tidy.Rows(); len(rows) != 6 {
		t.Errorf("the compacted table has %q", rows)
	}
	told := log.String() + answer(s, "GET", "/metrics", nil).Body.String()
	for _, want := range []string{"who=schedule action=compact subject=db.tidy", "is not inside the warehouse", `lakekit_maintenance_runs_total{outcome="failed"} 1`} {
		if !strings.Contains(told, want) {
			t.Errorf("neither the metrics nor the log have %q: %s", want, &log)
		}
	}
}

func TestOnlyTheLastRunsAreKept(t *testing.T) {
	s := tabletest.Must(New(tabletest.NewLake(t).Catalog, MaintainEvery(time.Nanosecond)))(t)
	var last schedule.Run
	s.schedule.Ended = func(run schedule.Run) { last = run }
	if runs := runSchedule(t, s, 25); len(runs) != 20 || !runs[0].Started.Equal(last.Started) || last.Error != "" {
		t.Errorf("kept %d runs, starting with %+v; the last was %+v", len(runs), runs[0], last)
	}
}
