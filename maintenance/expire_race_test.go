package maintenance_test

import (
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/faults"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// overwrites replaces the rows n times, so that each snapshot has a file of its own.
func (w expiryWorld) overwrites(n int) (ids []int64) {
	for range n {
		ids = append(ids, tabletest.Must(w.Overwrite(w.T.Context(), tabletest.TextRows("1"), table.AllRows()))(w.T).SnapshotID)
	}
	return ids
}

// heldUp runs slow in a process whose nth call takes a minute, and meanwhile runs quick.
// It reports whether there was such a call.
func (w expiryWorld) heldUp(n int, slow func(tabletest.Table), quick func()) (reached bool) {
	tb, calls := w.process("slow"), 0
	w.Decide = func(c faults.Call) (f faults.Fault) {
		if c.Process == "slow" {
			if calls++; calls == n {
				f.Delay = time.Minute
			}
		}
		return f
	}
	var running sync.WaitGroup
	running.Go(func() { slow(tb) })
	time.Sleep(30 * time.Second)
	quick()
	running.Wait()
	return calls >= n
}

func tryExpireAll(tb tabletest.Table) (maintenance.ExpiryReport, error) {
	plan, err := maintenance.PlanExpiry(tb.T.Context(), tb.Table, maintenance.ExpireOptions{OlderThan: time.Now().Add(time.Hour)})
	if err != nil {
		return maintenance.ExpiryReport{}, err
	}
	return plan.Run(tb.T.Context())
}

// Each rival is run at every point of an expiry, and an expiry at every point of it.
// Whatever succeeds must read, which the check at the end of each world also sees to.
func TestExpiryBesideOtherCommits(t *testing.T) {
	type rival struct {
		prepare func(w expiryWorld)
		do      func(tb tabletest.Table, ids []int64) error
		check   func(tb tabletest.Table)
		mayFail bool
	}
	for name, r := range map[string]rival{
		"tag": {
			do: func(tb tabletest.Table, ids []int64) error {
				_, err := tb.CreateTag(tb.T.Context(), table.Ref{Name: "x", At: table.AtSnapshot(ids[0])})
				return err
			},
			check: func(tb tabletest.Table) { tb.Expect(table.At("x"), "1") }, mayFail: true,
		},
		"rollback": {
			do: func(tb tabletest.Table, ids []int64) error {
				_, err := tb.Rollback(tb.T.Context(), table.AtSnapshot(ids[0]))
				return err
			},
			check: func(tb tabletest.Table) { tb.Expect(table.AllRows(), "1") }, mayFail: true,
		},
		"consumer": {
			do:    func(tb tabletest.Table, ids []int64) error { return tb.Ack(tb.T.Context(), "c", ids[0]) },
			check: func(tb tabletest.Table) { tabletest.Must(tb.ChangesFor("c").Count(tb.T.Context()))(tb.T) }, mayFail: true,
		},
		"publish": {
			prepare: func(w expiryWorld) {
				tabletest.Must(w.CreateBranch(w.T.Context(), table.Ref{Name: "b"}))(w.T)
				for _, v := range []string{"5", "6"} {
					tabletest.Must(w.Overwrite(w.T.Context(), tabletest.TextRows(v), table.Where("v > 4"), table.OnBranch("b")))(w.T)
				}
				w.Add("2")
			},
			do: func(tb tabletest.Table, _ []int64) error {
				_, err := tb.Publish(tb.T.Context(), "b")
				return err
			},
			check: func(tb tabletest.Table) { tb.Expect(table.AllRows(), "1", "2", "6") }, mayFail: true,
		},
		"another expiry": {
			do: func(tb tabletest.Table, _ []int64) error {
				if _, err := tb.Overwrite(tb.T.Context(), tabletest.TextRows("2"), table.AllRows()); err != nil {
					return err
				}
				_, err := tryExpireAll(tb)
				return err
			},
			check: func(tb tabletest.Table) { tb.Expect(table.AllRows(), "2") },
		},
	} {
		for _, expiryIsSlow := range []bool{true, false} {
			for n, reached := 1, true; reached; n++ {
				inExpiryWorld(t, nil, func(w expiryWorld) {
					ids := w.overwrites(3)
					if r.prepare != nil {
						r.prepare(w)
					}
					var rivalErr, expiryErr error
					slow := func(tb tabletest.Table) { rivalErr = r.do(tb, ids) }
					quick := func(tb tabletest.Table) { _, expiryErr = tryExpireAll(tb) }
					if expiryIsSlow {
						slow, quick = quick, slow
					}
					reached = w.heldUp(n, slow, func() { quick(w.Table) })
					if expiryErr != nil || rivalErr != nil && !r.mayFail {
						w.T.Errorf("%s, call %d: the expiry gave %v, and its rival %v", name, n, expiryErr, rivalErr)
					}
					if rivalErr == nil {
						r.check(w.process("reader"))
					}
				})
			}
		}
	}
}

func TestWritesWhoseSnapshotExpiresUnderThem(t *testing.T) {
	for _, appends := range []bool{true, false} {
		for n, reached := 1, true; reached; n++ {
			inExpiryWorld(t, nil, func(w expiryWorld) {
				w.Add("1", "2")
				var err error
				reached = w.heldUp(n, func(tb tabletest.Table) {
					if appends {
						_, err = tb.Append(tb.T.Context(), tabletest.TextRows("3"))
					} else {
						_, err = tb.Delete(tb.T.Context(), table.Where("v = 1"))
					}
				}, func() {
					tabletest.Must(w.Overwrite(w.T.Context(), tabletest.TextRows("2"), table.Where("v < 3")))(w.T)
					expireAll(w.Table)
				})
				switch {
				case err != nil && (appends || !errors.Is(err, catalog.ErrConflict)):
					w.T.Errorf("call %d: %v", n, err)
				case appends:
					w.Expect(table.AllRows(), "2", "3")
				default:
					w.Expect(table.AllRows(), "2")
				}
			})
		}
	}
}

func TestExpiryDeletesNothingUnlessItKnows(t *testing.T) {
	for n, reached := 1, true; reached; n++ {
		inExpiryWorld(t, map[string]string{metadata.DeleteAfterCommit.Key: "false"}, func(w expiryWorld) {
			w.overwrites(3)
			tb, before, calls, op := w.process("unlucky"), w.Files.Locations(), 0, ""
			w.Decide = func(c faults.Call) (f faults.Fault) {
				if calls++; calls == n {
					f, op = faults.Fault{Drop: c.Op != "Swap", Err: faults.ErrInjected, Outage: faults.LongOutage}, c.Op
				}
				return f
			}
			done, err := tryExpireAll(tb)
			reached = op != ""
			if gone := expiryMissing(before, w.Files.Locations()); int64(len(gone)) != done.Files || err != nil && len(gone) > 0 {
				w.T.Errorf("call %d, %s: %v, and %d files reported, but these are gone: %q", n, op, err, done.Files, gone)
			}
		})
	}
}
