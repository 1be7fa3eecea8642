package ingest_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/faults"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

// A faultyLake has files to load, and a lake whose calls can fail.
type faultyLake struct {
	*faults.World
	t     *testing.T
	input storage.Store
}

func newFaultyLake(t *testing.T, seed uint64) faultyLake {
	return faultyLake{&faults.World{Files: &storagetest.Memory{}, Seed: seed}, t, &storagetest.Memory{}}
}

func (l faultyLake) drop(folder string, id int) string {
	location := fmt.Sprintf("mem://%s/%d.csv", folder, id)
	tabletest.Must(0, storage.WriteAll(l.t.Context(), l.input, location, fmt.Appendf(nil, "id\n%d\n", id)))(l.t)
	return location
}

// run ingests the folder, and then loads a file under its name as the ID.
func (l faultyLake) run(process, file string) error {
	p := tabletest.Must(l.Start(l.t.Context(), process))(l.t)
	ctx, cancel := faults.WithCancel(p.Context())
	defer cancel()
	o := ingest.Options{Store: l.input}
	if _, err := (ingest.Folder{Location: "mem://drop", Options: o, Load: ingest.Load{Create: true}}).Ingest(ctx, p.Catalog, "a.t"); err != nil {
		return err
	}
	_, err := ingest.New([]string{file}, o).Load(ctx, p.Catalog, "a.t", ingest.Load{ID: file})
	return err
}

func (l faultyLake) holds(want ...int64) {
	l.t.Helper()
	time.Sleep(3 * faults.LongOutage) // for calls that are still on their way
	cat := tabletest.Must(l.Start(l.t.Context(), "reader"))(l.t).Catalog
	var got []int64
	for row, err := range table.Read[struct {
		ID int64 `iceberg:"id"`
	}](l.t.Context(), tabletest.Must(table.Open(l.t.Context(), cat, "a.t"))(l.t).Scan()) {
		got = append(got, tabletest.Must(row, err)(l.t).ID)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		l.t.Errorf("the table has %v, want %v", got, want)
	}
	tabletest.VerifyTable(l.t, cat, "a.t")
}

// The rerun starts at once, so a swap that the first run left on its way races with it.
func TestLedgerThroughAFaultInEveryCall(t *testing.T) {
	runs := 0
	for at, kind, reached := 0, 0, true; reached && !t.Failed(); runs++ {
		synctest.Test(t, func(t *testing.T) {
			l, calls, what := newFaultyLake(t, 1), 0, ""
			l.drop("drop", 1)
			l.drop("drop", 2)
			file, target := l.drop("other", 3), at
			reached = false
			l.Decide = func(c faults.Call) (fault faults.Fault) {
				if c.Process != "first" {
					return fault
				}
				if calls++; calls-1 == target {
					all := c.Faults()
					fault, reached = all[kind%len(all)], true
					what = fmt.Sprintf("call %d, %s: %s", at, c, fault.Name)
					if kind++; kind >= len(all) {
						at, kind = at+1, 0
					}
				}
				return fault
			}
			_ = l.run("first", file) // it may fail in any way
			l.drop("drop", 4)
			if err := l.run("second", file); err != nil {
				t.Errorf("the rerun: %v", err)
			}
			if l.holds(1, 2, 3, 4); t.Failed() {
				t.Log(what)
			}
		})
	}
	if runs < 100 {
		t.Errorf("only %d faults were tried", runs)
	}
}

func TestLedgerAmongRivals(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			l := newFaultyLake(t, seed)
			files := []string{l.drop("other", 5), l.drop("other", 6)}
			var rivals sync.WaitGroup
			for i := range 4 {
				l.drop("drop", i+1)
				rivals.Go(func() {
					if err := l.run(fmt.Sprint("rival ", i), files[i%2]); err != nil {
						t.Errorf("seed %d: %v", seed, err)
					}
				})
				time.Sleep(time.Duration(seed) * 3 * time.Millisecond)
			}
			rivals.Wait()
			l.holds(1, 2, 3, 4, 5, 6)
		})
	}
}
