package ingest_test

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/faults"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

const twoGoodTwoBad = "id,v\n1,a\nx\nx\n2,b\n"

func loadInWorld(t *testing.T, w *faults.World, process, path string) error {
	p, err := w.Start(t.Context(), process)
	if err != nil {
		return err
	}
	ctx, cancel := faults.WithCancel(p.Context())
	defer cancel()
	_, err = ingest.New([]string{path}, ingest.Options{}).Load(ctx, p.Catalog, "a.t", ingest.Load{Create: true, Quarantine: "a.bad"}, table.Batch("w", 1, ""))
	return err
}

func wantEachRowOnce(t *testing.T, w *faults.World) {
	cat := tabletest.Must(w.Start(t.Context(), "reader"))(t).Catalog
	tabletest.Table{Table: tabletest.Must(table.Open(t.Context(), cat, "a.t"))(t), T: t}.Expect(table.AllRows(), "1|a", "2|b")
	wantBadRows(t, cat, "3|x|", "4|x|")
	tabletest.Verify(t, cat)
}

func TestQuarantineSurvivesEachFaultAtEveryCall(t *testing.T) {
	path := writeFile(t, "f.csv", twoGoodTwoBad)
	meet := func(t *testing.T, fault faults.Fault, n int) (calls []faults.Call) {
		synctest.Test(t, func(t *testing.T) {
			w := &faults.World{Files: &storagetest.Memory{}, Decide: func(c faults.Call) faults.Fault {
				if c.Process == "first" {
					if calls = append(calls, c); len(calls) == n {
						return fault
					}
				}
				return faults.Fault{}
			}}
			_ = loadInWorld(t, w, "first", path) // whatever it says, the scheduler runs it again
			if err := loadInWorld(t, w, "rerun", path); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Hour) // for calls that were held up
			wantEachRowOnce(t, w)
		})
		return calls
	}
	for i, call := range meet(t, faults.Fault{}, 0) {
		for _, fault := range call.Faults() {
			t.Run(fmt.Sprint(i+1, " ", fault.Name), func(t *testing.T) { meet(t, fault, i+1) })
		}
	}
}

func TestQuarantineUnderLoadsAtOnce(t *testing.T) {
	path := writeFile(t, "f.csv", twoGoodTwoBad)
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			w := &faults.World{Files: &storagetest.Memory{}, Seed: seed}
			var loads sync.WaitGroup
			for i := range 3 {
				loads.Go(func() {
					if err := loadInWorld(t, w, fmt.Sprint("load", i), path); err != nil {
						t.Errorf("seed %d: %v", seed, err)
					}
				})
			}
			loads.Wait()
			wantEachRowOnce(t, w)
		})
	}
}

func TestARerunFromAnotherPathQuarantinesNothingTwice(t *testing.T) {
	l := tabletest.NewLake(t)
	l.Create("a.t", "id long, v string")
	load := func(path, id string, opts ...table.Option) {
		tabletest.Must(ingest.New([]string{path}, ingest.Options{}).Load(t.Context(), l.Catalog, "a.t", ingest.Load{ID: id, Quarantine: "a.bad"}, opts...))(t)
	}
	want := 0
	for _, how := range []struct {
		id   string
		opts []table.Option
	}{{}, {id: "monday"}, {id: "tuesday"}, {opts: []table.Option{table.Batch("w", 1, "")}}, {opts: []table.Option{table.Batch("w", 2, "")}}} {
		tabletest.Must(open(t, "empty.csv", "id\n0\n").Load(t.Context(), l.Catalog, "a.t", ingest.Load{}))(t)
		before := tabletest.Must(l.Open("a.t").Scan().Snapshot(t.Context()))(t).ID
		load(writeFile(t, "first.csv", twoGoodTwoBad), how.id, how.opts...)
		// This leaves what a crash between the two commits does.
		tabletest.Must(l.Open("a.t").Rollback(t.Context(), table.AtSnapshot(before)))(t)
		load(writeFile(t, "again.csv.gz", gzipped(twoGoodTwoBad)), how.id, how.opts...)
		if want += 2; len(badRowsIn(t, l.Catalog)) != want {
			t.Fatalf("%+v: %d bad rows, want %d", how, len(badRowsIn(t, l.Catalog)), want)
		}
	}
}
