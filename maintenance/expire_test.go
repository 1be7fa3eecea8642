package maintenance_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/faults"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

const expiryDay = 24 * time.Hour

// An expiryWorld has one table, in memory and on a clock that tests can skip.
type expiryWorld struct {
	*faults.World
	tabletest.Table
}

func inExpiryWorld(t *testing.T, properties map[string]string, test func(w expiryWorld)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		world := &faults.World{Files: &storagetest.Memory{}}
		cat := tabletest.Must(world.Start(t.Context(), "owner"))(t).Catalog
		columns := tabletest.Must(schema.Parse("v int"))(t)
		created := tabletest.Must(table.Create(t.Context(), cat, "a.t", columns, table.Properties(properties)))(t)
		w := expiryWorld{world, tabletest.Table{Table: created, T: t}}
		test(w)
		world.Decide = nil
		found := tabletest.Must(maintenance.Verify(t.Context(), w.process("verifier").Table, maintenance.VerifyOptions{ReadData: true}))(t)
		if len(found.Faults) > 0 {
			t.Errorf("the table has faults: %v", found.Faults)
		}
	})
}

// process opens the table as another program.
func (w expiryWorld) process(name string) tabletest.Table {
	cat := tabletest.Must(w.Start(w.T.Context(), name))(w.T).Catalog
	return tabletest.Table{Table: tabletest.Must(table.Open(w.T.Context(), cat, "a.t"))(w.T), T: w.T}
}

// daily appends the rows 0 to n-1, and waits a day after each.
func (w expiryWorld) daily(n int, opts ...table.WriteOption) (ids []int64) {
	for i := range n {
		ids = append(ids, tabletest.Must(w.Append(w.T.Context(), tabletest.TextRows(strconv.Itoa(i)), opts...))(w.T).SnapshotID)
		time.Sleep(expiryDay)
	}
	return ids
}

// commit changes the metadata as another engine would.
func (w expiryWorld) commit(updates ...metadata.Update) {
	tabletest.Must(w.Catalog().Commit(w.T.Context(), tabletest.Must(w.Entry(w.T.Context()))(w.T), catalog.Change{Updates: updates}))(w.T)
}

func expireBy(tb tabletest.Table, o maintenance.ExpireOptions) maintenance.ExpiryReport {
	tb.T.Helper()
	plan := tabletest.Must(maintenance.PlanExpiry(tb.T.Context(), tb.Table, o))(tb.T)
	preview := tabletest.Must(plan.Preview(tb.T.Context()))(tb.T)
	done := tabletest.Must(plan.Run(tb.T.Context()))(tb.T)
	if fmt.Sprint(preview) != fmt.Sprint(done) {
		tb.T.Errorf("the preview said %+v, and the run %+v", preview, done)
	}
	return done
}

func expireAll(tb tabletest.Table) maintenance.ExpiryReport {
	tb.T.Helper()
	return expireBy(tb, maintenance.ExpireOptions{OlderThan: time.Now().Add(time.Second)})
}

func wantExpired(t *testing.T, done maintenance.ExpiryReport, want ...int64) {
	t.Helper()
	if !slices.Equal(done.Snapshots, want) {
		t.Errorf("expired %v, want %v", done.Snapshots, want)
	}
}

func expiryMs(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

func TestExpiryFollowsOptionsAndProperties(t *testing.T) {
	age, least := metadata.MaxSnapshotAgeMs.Key, metadata.MinSnapshotsToKeep.Key
	eightDays := map[string]string{age: expiryMs(8*expiryDay + time.Hour)}
	for name, c := range map[string]struct {
		properties map[string]string
		options    maintenance.ExpireOptions
		olderThan  time.Duration
		kept       int
	}{
		"five days":                         {kept: 4},
		"the table's age":                   {properties: eightDays, kept: 8},
		"the table's count":                 {properties: map[string]string{least: "7"}, kept: 7},
		"a time beats the table's age":      {properties: eightDays, olderThan: 50 * time.Hour, kept: 2},
		"a count beats the table's":         {properties: map[string]string{least: "9"}, options: maintenance.ExpireOptions{RetainLast: 6}, kept: 6},
		"the head stays":                    {olderThan: time.Second, kept: 1},
		"at most":                           {options: maintenance.ExpireOptions{MaxSnapshots: 2}, kept: 2},
		"no older":                          {options: maintenance.ExpireOptions{MaxAge: 80 * time.Hour, MaxSnapshots: 9}, kept: 3},
		"the table's age beats both limits": {properties: eightDays, options: maintenance.ExpireOptions{MaxAge: time.Hour, MaxSnapshots: 2}, kept: 8},
		"the table's count beats a limit":   {properties: map[string]string{least: "3"}, options: maintenance.ExpireOptions{MaxSnapshots: 2}, kept: 3},
		"what was current lately":           {options: maintenance.ExpireOptions{MaxSnapshots: 1, AlwaysKeep: 50 * time.Hour}, kept: 3},
	} {
		t.Run(name, func(t *testing.T) {
			inExpiryWorld(t, c.properties, func(w expiryWorld) {
				ids := w.daily(10)
				if c.olderThan > 0 {
					c.options.OlderThan = time.Now().Add(-c.olderThan)
				}
				wantExpired(w.T, expireBy(w.Table, c.options), ids[:10-c.kept]...)
				before := tabletest.Must(w.Entry(w.T.Context()))(w.T).Location
				if wantExpired(w.T, expireBy(w.Table, c.options)); tabletest.Must(w.Entry(w.T.Context()))(w.T).Location != before {
					w.T.Error("a second run made a commit")
				}
			})
		})
	}
}

func TestExpiryFollowsRefs(t *testing.T) {
	inExpiryWorld(t, nil, func(w expiryWorld) {
		t, ctx, ids := w.T, w.T.Context(), w.daily(10)
		tabletest.Must(w.CreateTag(ctx, table.Ref{Name: "kept", At: table.AtSnapshot(ids[0])}))(t)
		tabletest.Must(w.CreateTag(ctx, table.Ref{Name: "old", At: table.AtSnapshot(ids[1]), MaxAge: expiryDay}))(t)
		tabletest.Must(w.CreateBranch(ctx, table.Ref{Name: "two", At: table.AtSnapshot(ids[4]), MinSnapshots: 2}))(t)
		tabletest.Must(w.CreateBranch(ctx, table.Ref{Name: "week", At: table.AtSnapshot(ids[7]), MaxSnapshotAge: 4*expiryDay + time.Hour}))(t)
		tabletest.Must(w.CreateBranch(ctx, table.Ref{Name: "gone", MaxAge: time.Minute}))(t)
		own := tabletest.Must(w.Append(ctx, tabletest.TextRows("99"), table.OnBranch("gone"), table.Batch("w", 1, "")))(t)
		time.Sleep(2 * time.Minute)

		done := expireBy(w.Table, maintenance.ExpireOptions{OlderThan: time.Now().Add(-time.Hour)})
		wantExpired(t, done, ids[1], ids[2], ids[5], ids[8], own.SnapshotID)
		if !slices.Equal(done.Refs, []string{"gone", "old"}) || done.ByKind[maintenance.DataFile] != 1 {
			t.Errorf("got %+v", done)
		}
		for key := range tabletest.Must(w.Entry(ctx))(t).Metadata.Properties {
			if table.IsWriterProperty(key) {
				t.Errorf("the branch left %s", key)
			}
		}
		w.Expect(table.At("kept"), "0")
	})
}

func TestExpiryKeepsWhatWasRolledBackWhileItIsYoung(t *testing.T) {
	inExpiryWorld(t, nil, func(w expiryWorld) {
		ids := w.daily(3)
		tabletest.Must(w.Rollback(w.T.Context(), table.AtSnapshot(ids[0])))(w.T)
		wantExpired(w.T, expireBy(w.Table, maintenance.ExpireOptions{}))
		wantExpired(w.T, expireBy(w.Table, maintenance.ExpireOptions{MaxAge: time.Hour, AlwaysKeep: time.Hour}), ids[1])
		time.Sleep(5 * expiryDay)
		done := expireBy(w.Table, maintenance.ExpireOptions{})
		if wantExpired(w.T, done, ids[2]); done.ByKind[maintenance.DataFile] != 2 {
			w.T.Errorf("got %+v", done)
		}
	})
}

func TestExpiryLeavesNothingBelowAGap(t *testing.T) {
	inExpiryWorld(t, nil, func(w expiryWorld) {
		ids, o := w.daily(4), maintenance.ExpireOptions{MaxSnapshots: 1}
		tabletest.Must(w.CreateTag(w.T.Context(), table.Ref{Name: "x", At: table.AtSnapshot(ids[0])}))(w.T)
		wantExpired(w.T, expireBy(w.Table, o), ids[1:3]...)
		tabletest.Must(0, w.DropTag(w.T.Context(), "x"))(w.T)
		wantExpired(w.T, expireBy(w.Table, o), ids[0])
	})
}

func TestExpiryKeepsWhatConsumersNeed(t *testing.T) {
	inExpiryWorld(t, nil, func(w expiryWorld) {
		t, ctx, ids := w.T, w.T.Context(), w.daily(4)
		tabletest.Must(0, w.Ack(ctx, "slow", ids[1]))(t)
		tabletest.Must(w.Overwrite(ctx, tabletest.TextRows("9"), table.AllRows()))(t)
		done := expireAll(w.Table)
		if wantExpired(t, done, ids[0]); !slices.Equal(done.HeldBy, []string{"slow"}) {
			t.Errorf("held by %q", done.HeldBy)
		}
		changes := w.process("consumer").ChangesFor("slow")
		if n := tabletest.Must(changes.Count(ctx))(t); n != 3 {
			t.Errorf("%d changes, want two deletes and an insert", n)
		}
		tabletest.Must(0, changes.Ack(ctx))(t)
		wantExpired(t, expireAll(w.Table), ids[1:]...)
	})
}

func TestTravelToAnExpiredTimeNamesTheEarliest(t *testing.T) {
	inExpiryWorld(t, nil, func(w expiryWorld) {
		start, ids := time.Now(), w.daily(4)
		tabletest.Must(w.CreateTag(w.T.Context(), table.Ref{Name: "x", At: table.AtSnapshot(ids[0])}))(w.T)
		expireAll(w.Table)
		for day := range 3 {
			_, err := w.Scan(table.AsOf(start.Add(time.Duration(day)*expiryDay + time.Hour))).Count(w.T.Context())
			tabletest.WantError(w.T, err, "the earliest time that can be reached is 2000-01-04T")
		}
		w.Expect(table.At("x"), "0")
	})
}

func TestWritersStandWhereTheyDidAfterExpiry(t *testing.T) {
	send := func(w expiryWorld, n int64) (table.Commit, error) {
		return w.Append(w.T.Context(), tabletest.TextRows(fmt.Sprint(10*n)), table.Batch("w", n, ""))
	}
	for _, rolledBack := range []bool{false, true} {
		inExpiryWorld(t, nil, func(w expiryWorld) {
			first := tabletest.Must(send(w, 1))(w.T)
			tabletest.Must(send(w, 2))(w.T)
			if rolledBack {
				w.commit(metadata.SetSnapshotRef{Name: metadata.Main, SnapshotID: first.SnapshotID})
			}
			w.daily(1)
			expireAll(w.Table)
			if again := tabletest.Must(send(w, 2))(w.T); again.Repeat == rolledBack {
				w.T.Errorf("rolled back %t, and repeat %t", rolledBack, again.Repeat)
			}
			w.Expect(table.AllRows(), "0", "10", "20")
		})
	}

	// A writer that cannot tell where it stands must not come to trust its stale record.
	inExpiryWorld(t, nil, func(w expiryWorld) {
		w.daily(2)
		tabletest.Must(w.CreateTag(w.T.Context(), table.Ref{Name: "x"}))(w.T)
		tabletest.Must(send(w, 1))(w.T)
		w.daily(1)
		expireAll(w.Table)
		tagged := tabletest.Must(w.Scan(table.At("x")).Snapshot(w.T.Context()))(w.T)
		w.commit(metadata.SetSnapshotRef{Name: metadata.Main, SnapshotID: tagged.ID}) // as another engine rolls back
		w.daily(2)
		expireAll(w.Table)
		_, err := send(w, 1)
		tabletest.WantError(w.T, err, "was rolled back")
	})
}

func TestResolveHoldsAfterExpiry(t *testing.T) {
	for _, lost := range []bool{false, true} {
		inExpiryWorld(t, nil, func(w expiryWorld) {
			w.daily(1)
			w.Decide = func(c faults.Call) faults.Fault {
				if c.Process == "unlucky" && c.Op == "Swap" {
					return faults.Fault{Drop: lost, Err: faults.ErrInjected, Outage: faults.LongOutage}
				}
				return faults.Fault{}
			}
			_, err := w.process("unlucky").Append(w.T.Context(), tabletest.TextRows("7"))
			unknown, ok := errors.AsType[*catalog.UnknownError](err)
			if !ok {
				w.T.Fatal(err)
			}
			w.daily(2)
			expireAll(w.Table)
			if committed := tabletest.Must(w.Resolve(w.T.Context(), unknown.Token))(w.T); committed == lost {
				w.T.Errorf("lost %t, and committed %t", lost, committed)
			}
		})
	}
}
