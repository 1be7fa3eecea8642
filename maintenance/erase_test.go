package maintenance_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go"

	"github.com/lakekit/lakekit/internal/deletetest"
	"github.com/lakekit/lakekit/internal/faults"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

const (
	eraseColumns = "id long not null, who string"
	erasedRow    = "7|" + erasedValue
)

func erasedPerson() table.Condition { return table.Where("who = ?", erasedValue) }

func eraseRows(tb tabletest.Table, where table.Condition, o maintenance.EraseOptions) (maintenance.ErasureReport, error) {
	plan, err := maintenance.PlanErasure(tb.T.Context(), tb.Table, where, o)
	if err != nil {
		return maintenance.ErasureReport{}, err
	}
	return plan.Run(tb.T.Context())
}

// eraseWholly checks that the value was in the warehouse, and then is nowhere.
func eraseWholly(l tabletest.Lake, tb tabletest.Table, where table.Condition, tags ...string) maintenance.ErasureReport {
	t := tb.T
	t.Helper()
	if len(erasedTraces(t, l.Dir)) == 0 {
		t.Fatal("the value is not there to begin with")
	}
	report := tabletest.Must(eraseRows(tb, where, maintenance.EraseOptions{Tags: tags}))(t)
	if traces := erasedTraces(t, l.Dir); len(traces) > 0 || len(report.Unread) > 0 {
		t.Errorf("the value is still in %q; unread: %q", traces, report.Unread)
	}
	if again := tabletest.Must(maintenance.PlanErasure(t.Context(), tb.Table, where, maintenance.EraseOptions{}))(t); !again.Empty() {
		t.Errorf("a second run would do more: %+v", again)
	}
	tabletest.Must(maintenance.PlanOrphans(t.Context(), tb.Table, maintenance.OrphanOptions{}))(t)
	return report
}

func eraseByKeys(tb tabletest.Table, values ...string) {
	t := tb.T
	entry := tabletest.Must(tb.Entry(t.Context()))(t)
	key := iceberg.NewSchema(0, entry.Metadata.Schema().Field(1))
	for batch, err := range tabletest.TextRows(values...)(t.Context(), key, nil) {
		file := tabletest.Must(deletetest.Equality(t.Context(), entry, deletetest.Scope{}, key, tabletest.Must(batch, err)(t), key.Field(0).ID))(t)
		tabletest.Must(0, deletetest.Commit(t.Context(), tb.Catalog(), entry, file))(t)
	}
}

func TestErasureLeavesNoByteOfTheValue(t *testing.T) {
	remove := func(tb tabletest.Table, where table.Condition, opts ...table.WriteOption) {
		tabletest.Must(tb.Delete(tb.T.Context(), where, opts...))(tb.T)
	}
	copyOnWrite := table.Properties(map[string]string{"write.delete.mode": "copy-on-write"})
	for name, c := range map[string]struct {
		create  []table.Option
		history func(tb tabletest.Table)
		where   string
		gone    []string // besides the erased row
	}{
		"live":                {},
		"by another column":   {where: "id = 7"},
		"in a partition":      {create: []table.Option{table.PartitionBy("who")}},
		"in a bucket":         {create: []table.Option{table.PartitionBy("bucket(2, who)")}},
		"marked as deleted":   {history: func(tb tabletest.Table) { remove(tb, erasedPerson()) }},
		"copied away earlier": {create: []table.Option{copyOnWrite}, history: func(tb tabletest.Table) { remove(tb, erasedPerson()) }},
		"beside other deletes": {
			create: []table.Option{table.PartitionBy("who")}, gone: []string{"1|ann", "4|dan"},
			history: func(tb tabletest.Table) {
				tb.Add("8|"+erasedValue, "9|"+erasedValue)
				remove(tb, table.Where("id in (1, 4, 8)"))
			},
		},
		"in equality deletes": {history: func(tb tabletest.Table) { eraseByKeys(tb, "dan", erasedValue) }, gone: []string{"4|dan"}},
		"a key of equality deletes": {
			where: "id = 7", history: func(tb tabletest.Table) { eraseByKeys(tb, "dan", erasedValue) }, gone: []string{"4|dan"},
		},
		"in an overwrite's filter": {history: func(tb tabletest.Table) {
			tabletest.Must(tb.Overwrite(tb.T.Context(), tabletest.TextRows("8|"+erasedValue), erasedPerson()))(tb.T)
		}},
		"in a label": {gone: []string{"4|dan"}, history: func(tb tabletest.Table) {
			remove(tb, table.Where("id = 4"), table.Label("for", erasedValue))
		}},
		"in the bounds of an expired file": {create: []table.Option{copyOnWrite}, history: func(tb tabletest.Table) {
			remove(tb, erasedPerson())
			plan := tabletest.Must(maintenance.PlanExpiry(tb.T.Context(), tb.Table, maintenance.ExpireOptions{OlderThan: time.Now()}))(tb.T)
			tabletest.Must(plan.Run(tb.T.Context()))(tb.T)
		}},
		"left by an expiry that was killed": {create: []table.Option{copyOnWrite}, history: func(tb tabletest.Table) {
			remove(tb, erasedPerson())
			eraseOnlyCommitExpiry(tb)
		}},
		"rolled back": {history: func(tb tabletest.Table) {
			tabletest.Must(tb.CreateBranch(tb.T.Context(), table.Ref{Name: "before"}))(tb.T)
			tb.Add("8|" + erasedValue)
			tabletest.Must(tb.Rollback(tb.T.Context(), table.At("before")))(tb.T)
		}},
	} {
		for _, version := range []int{2, 3} {
			t.Run(fmt.Sprint(name, "/", version), func(t *testing.T) {
				t.Parallel()
				l := tabletest.NewLake(t)
				tb := l.Create("a.t", eraseColumns, append(slices.Clip(c.create), table.FormatVersion(version))...)
				tb.Add("1|ann", "2|ann", "3|bob", erasedRow)
				tb.Add("4|dan", "5|eve")
				if c.history != nil {
					c.history(tb)
				}
				where := erasedPerson()
				if c.where != "" {
					where = table.Where(c.where)
				}
				eraseWholly(l, tb, where)
				kept := slices.DeleteFunc([]string{"1|ann", "2|ann", "3|bob", "4|dan", "5|eve"}, func(row string) bool { return slices.Contains(c.gone, row) })
				l.Reopen().Open("a.t").Expect(table.AllRows(), kept...)
			})
		}
	}
}

func TestErasureReachesCompressedManifests(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := l.Create("a.t", eraseColumns, table.PartitionBy("id"))
	rows := make([]string, 150)
	for i := range rows {
		rows[i] = fmt.Sprint(100+i, "|person ", i)
	}
	tb.Add(append(rows[:150:150], erasedRow)...)
	if !slices.ContainsFunc(erasedTraces(t, l.Dir), func(path string) bool {
		return strings.HasSuffix(path, ".avro") && !strings.Contains(string(tabletest.Must(os.ReadFile(l.Dir+path))(t)), "person 1")
	}) {
		t.Fatal("the search does not see into compressed manifests")
	}
	eraseWholly(l, tb, erasedPerson())
	tb.Expect(table.AllRows(), rows...)
}

func TestErasureDeletesStatisticsAndEscapedFolders(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := l.Create("a.t", eraseColumns, table.PartitionBy("who"))
	id := tb.Add("1|ann", erasedRow+"/ at home").SnapshotID
	entry := tabletest.Must(tb.Entry(t.Context()))(t)
	statistics := storage.Join(entry.Metadata.MetadataLocation(), "partitions.stats")
	tabletest.Must(0, storage.WriteAll(t.Context(), entry.Files, statistics, []byte(erasedValue)))(t)
	text := fmt.Appendf(nil, `{"partition-statistics":[{"snapshot-id":%d,"statistics-path":%q,"file-size-in-bytes":%d}],%s`,
		id, statistics, len(erasedValue), tabletest.Must(entry.Metadata.Encode(nil))(t)[1:])
	path, _ := storage.LocalPath(entry.Location)
	tabletest.Must(0, os.WriteFile(path, text, 0o600))(t)

	tb = l.Reopen().Open("a.t")
	if report := eraseWholly(l, tb, table.Where("id = 7")); !slices.Contains(report.Gone, statistics) {
		t.Errorf("got %+v", report)
	}
	tb.Expect(table.AllRows(), "1|ann")
}

func TestErasureCoversBranchesAndKeepsCleanRefs(t *testing.T) {
	l, ctx := tabletest.NewLake(t), t.Context()
	tb := l.Create("a.t", eraseColumns)
	first := tb.Add("1|ann").SnapshotID
	tabletest.Must(tb.CreateTag(ctx, table.Ref{Name: "clean"}))(t)
	second := tb.Add("2|bob").SnapshotID
	third := tb.Add("3|cat", erasedRow).SnapshotID
	tabletest.Must(tb.CreateTag(ctx, table.Ref{Name: "audit"}))(t)
	tabletest.Must(tb.CreateBranch(ctx, table.Ref{Name: "work"}))(t)
	fourth := tabletest.Must(tb.Append(ctx, tabletest.TextRows("4|dan", "8|"+erasedValue), table.OnBranch("work")))(t).SnapshotID

	plan := tabletest.Must(maintenance.PlanErasure(ctx, tb.Table, erasedPerson(), maintenance.EraseOptions{}))(t)
	var lost []int64
	for _, snap := range plan.Snapshots {
		lost = append(lost, snap.ID)
	}
	branches := []maintenance.ErasedBranch{{Name: "main", Rows: 1}, {Name: "work", Rows: 2}}
	if !slices.Equal(lost, []int64{second, third, fourth}) || !slices.Equal(plan.Branches, branches) || plan.StoredRows != 2 {
		t.Errorf("the plan is %+v, losing %d", plan, lost)
	}
	report, err := plan.Run(ctx)
	if tabletest.WantError(t, err, "audit"); !errors.Is(err, maintenance.ErrTagHoldsRows) || !errors.Is(plan.Blocked, maintenance.ErrTagHoldsRows) || report.Changed {
		t.Fatalf("got %+v, %v", report, err)
	}
	tb.Expect(erasedPerson(), erasedRow)

	if report = eraseWholly(l, tb, erasedPerson(), "audit", "clean"); !slices.Equal(report.Tags, []string{"audit"}) || !slices.Equal(report.Branches, branches) {
		t.Errorf("got %+v", report)
	}
	tb.Expect(table.AllRows(), "1|ann", "2|bob", "3|cat")
	tb.Expect(table.At("work"), "1|ann", "2|bob", "3|cat", "4|dan")
	tb.Expect(table.At(strconv.FormatInt(first, 10)), "1|ann")
}

func TestErasingWhatIsNotThereKeepsHistory(t *testing.T) {
	tb := tabletest.NewLake(t).Create("a.t", eraseColumns, table.Properties(map[string]string{"write.delete.mode": "copy-on-write"}))
	tb.Add("1|ann", "9|zz")
	tabletest.Must(tb.Delete(t.Context(), table.Where("id = 1")))(t)
	eraseOnlyCommitExpiry(tb)
	for _, where := range []table.Condition{erasedPerson(), table.Where("id = 7"), table.Where("who is null")} {
		if report := tabletest.Must(eraseRows(tb, where, maintenance.EraseOptions{}))(t); report.Changed {
			t.Errorf("got %+v", report)
		}
	}
	_, err := eraseRows(tb, table.Condition{}, maintenance.EraseOptions{})
	tabletest.WantError(t, err, "condition is missing")
}

func TestAConsumerStopsErasureUntilItHasReadTheDeletion(t *testing.T) {
	l, ctx := tabletest.NewLake(t), t.Context()
	tb := l.Create("a.t", eraseColumns)
	tabletest.Must(0, tb.Ack(ctx, "search", tb.Add("1|ann", erasedRow).SnapshotID))(t)
	if report, err := eraseRows(tb, erasedPerson(), maintenance.EraseOptions{}); !errors.Is(err, maintenance.ErrConsumerInTheWay) || report.Changed {
		t.Fatalf("got %+v, %v", report, err)
	}
	tabletest.Must(eraseRows(tb, erasedPerson(), maintenance.EraseOptions{RewriteOnly: true}))(t)
	changes := tb.ChangesFor("search")
	if n := tabletest.Must(changes.Count(ctx))(t); n != 1 {
		t.Errorf("the consumer gets %d changes, and not the one deletion", n)
	}
	tabletest.Must(0, changes.Ack(ctx))(t)
	tb.Add("2|bob")
	eraseWholly(l, tb, erasedPerson())
	if n := tabletest.Must(tb.ChangesFor("search").Count(ctx))(t); n != 1 {
		t.Errorf("the consumer gets %d changes, and not the one insert", n)
	}
}

func eraseDataFile(tb tabletest.Table) string {
	folder, _ := storage.LocalPath(tabletest.Must(tb.Entry(tb.T.Context()))(tb.T).Metadata.DataLocation())
	return tabletest.Must(filepath.Glob(filepath.Join(folder, "*.parquet")))(tb.T)[0]
}

func eraseWantRemaining(tb tabletest.Table, path, reason string) {
	tb.T.Helper()
	report, err := eraseRows(tb, erasedPerson(), maintenance.EraseOptions{})
	_, missing := os.Stat(path)
	if !errors.Is(err, maintenance.ErrNotErased) || missing != nil || !slices.ContainsFunc(report.Remaining, func(f maintenance.SparedFile) bool {
		return strings.HasSuffix(f.Location, path) && strings.Contains(f.Reason, reason)
	}) {
		tb.T.Fatalf("got %+v, %v, %v", report, err, missing)
	}
	tb.Expect(table.AllRows(), "1|ann")
}

func TestErasureNamesTheFilesThatItMayNotDelete(t *testing.T) {
	t.Run("adopted", func(t *testing.T) {
		l, path := tabletest.NewLake(t), filepath.Join(t.TempDir(), "theirs.parquet")
		tabletest.Must(0, parquet.WriteFile(path, []struct {
			ID  int64  `parquet:"id"`
			Who string `parquet:"who"`
		}{{1, "ann"}, {7, erasedValue}}))(t)
		tb := l.Create("a.t", eraseColumns)
		tabletest.Must(tb.AddFiles(t.Context(), []string{path}))(t)
		eraseWantRemaining(tb, path, "outside")
		eraseWantRemaining(tb, path, "outside")
		tabletest.Must(0, os.Remove(path))(t)
		tabletest.Must(eraseRows(tb, erasedPerson(), maintenance.EraseOptions{}))(t)
		if traces := erasedTraces(t, l.Dir); len(traces) > 0 {
			t.Errorf("the value is still in %q", traces)
		}
	})
	t.Run("gc off", func(t *testing.T) {
		l := tabletest.NewLake(t)
		tb := l.Create("a.t", eraseColumns, table.Properties(map[string]string{"gc.enabled": "false"}))
		tb.Add("1|ann", erasedRow)
		eraseWantRemaining(tb, eraseDataFile(tb), "gc.enabled")
		tabletest.Must(tb.Alter(t.Context(), table.UnsetProperties("gc.enabled")))(t)
		eraseWholly(l, tb, erasedPerson())
	})
	t.Run("a write that may yet commit", func(t *testing.T) {
		l := tabletest.NewLake(t)
		tb := l.Create("a.t", eraseColumns)
		tb.Add("1|ann", erasedRow)
		path := eraseDataFile(tb) + "-uncommitted.parquet"
		tabletest.Must(0, os.WriteFile(path, tabletest.Must(os.ReadFile(eraseDataFile(tb)))(t), 0o600))(t)
		eraseWantRemaining(tb, path, "running write")
		tabletest.Must(0, os.Chtimes(path, time.Time{}, time.Now().Add(-73*time.Hour)))(t)
		eraseWholly(l, tb, erasedPerson())
	})
}

func TestErasureTakesRowsThatCameAfterThePlan(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := l.Create("a.t", eraseColumns)
	tb.Add("1|ann", erasedRow)
	plan := tabletest.Must(maintenance.PlanErasure(t.Context(), tb.Table, erasedPerson(), maintenance.EraseOptions{}))(t)
	l.Reopen().Open("a.t").Add("2|bob", "8|"+erasedValue)
	tabletest.Must(plan.Run(t.Context()))(t)
	if tb.Expect(table.AllRows(), "1|ann", "2|bob"); len(erasedTraces(t, l.Dir)) > 0 {
		t.Error("the value is still there")
	}
}

func TestASecondErasureFinishesOneThatWasKilledAtAnyStep(t *testing.T) {
	for step, killed := 1, true; killed && !t.Failed(); step++ {
		synctest.Test(t, func(t *testing.T) {
			ctx, world := t.Context(), &faults.World{Files: new(storagetest.Memory)}
			open := func(name string) tabletest.Table {
				p := tabletest.Must(world.Start(ctx, name))(t)
				return tabletest.Table{T: t, Table: tabletest.Must(table.Create(ctx, p.Catalog, "a.t", tabletest.Must(schema.Parse(eraseColumns))(t),
					table.PartitionBy("who"), table.IfNotExists()))(t)}
			}
			tb := open("writer")
			tb.Add("1|ann", erasedRow)
			tabletest.Must(tb.CreateBranch(ctx, table.Ref{Name: "work"}))(t)
			tabletest.Must(tb.Overwrite(ctx, tabletest.TextRows("8|"+erasedValue), erasedPerson()))(t)

			victim, writes := open("victim"), 0
			killed, world.Decide = false, func(c faults.Call) faults.Fault {
				if c.Process != "victim" || c.Op != "Commit" && c.Op != "Delete" && c.Op != "Swap" {
					return faults.Fault{}
				}
				if writes++; writes != step {
					return faults.Fault{}
				}
				killed = true
				return faults.Fault{Drop: true, Err: faults.ErrInjected, PowerLoss: true}
			}
			if _, err := eraseRows(victim, erasedPerson(), maintenance.EraseOptions{}); !killed && (err != nil || step < 15) {
				t.Fatalf("the run ended after %d writes: %v", step, err)
			}
			tb = open("second")
			if report, err := eraseRows(tb, erasedPerson(), maintenance.EraseOptions{}); err != nil {
				t.Fatalf("killed at write %d: %+v, %v", step, report, err)
			}
			for _, location := range world.Files.Locations() {
				if erasedInFile(t, location, tabletest.Must(storage.ReadAll(ctx, world.Files, location, 1<<20))(t)) {
					t.Errorf("killed at write %d: the value is still in %s", step, location)
				}
			}
			tb.Expect(table.AllRows(), "1|ann")
			tb.Expect(table.At("work"), "1|ann")
			tabletest.Verify(t, tb.Catalog())
		})
	}
}

// eraseOnlyCommitExpiry forgets all snapshots but main's, and leaves their files.
func eraseOnlyCommitExpiry(tb tabletest.Table) {
	_, _, err := tb.Expire(tb.T.Context(), func(meta *metadata.Table) (e table.Expiry, _ error) {
		for snap, err := range meta.Snapshots() {
			if id := tabletest.Must(snap, err)(tb.T).ID; id != meta.Refs[metadata.Main].SnapshotID {
				e.Snapshots = append(e.Snapshots, id)
			}
		}
		return e, nil
	})
	tabletest.Must(0, err)(tb.T)
}
