package snapshot

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

func TestEachStepPrunesAndIsCounted(t *testing.T) {
	table := newTable("id long, p long", "p", nil)
	bare := file(5, long(3))
	bare.Metrics = nil
	table.append(file(0, long(1)), file(1, long(1)))
	table.append(file(2, long(2)), file(3, long(3)), file(4, long(3)), bare)
	table.append(file(6, nil))
	table.forget()

	for _, c := range []struct {
		where, want string
		skipped     [4]int // manifests; files by manifest, partition and metrics
	}{
		{"", "f0! f1! f2! f3! f4! f5! f6!", [4]int{}},
		{"p = 1", "f0! f1!", [4]int{1, 4, 1, 0}},
		{"p = 3 and id >= 40", "f4! f5", [4]int{1, 2, 2, 1}},
		{"id = 25", "f2 f5", [4]int{0, 0, 0, 5}},
		{"p = 1 or id = 31", "f0! f1! f3 f5", [4]int{0, 0, 0, 3}},
		{"p is null", "f6!", [4]int{2, 6, 0, 0}},
		{"p != 3", "f0! f1! f2!", [4]int{0, 0, 4, 0}},
	} {
		for range 2 { // cold, then warm
			plan := must(table.plan(c.where))
			skipped := [4]int{plan.ManifestsSkipped, plan.FilesSkippedByManifest, plan.FilesSkippedByPartition, plan.FilesSkippedByMetrics}
			if got := paths(plan); got != c.want || skipped != c.skipped || plan.Manifests != 3 || plan.Files != 7 {
				t.Errorf("%q: %s of %d, skipping %v; want %s, skipping %v", c.where, got, plan.Files, skipped, c.want, c.skipped)
			}
		}
	}
	want := Task{Path: "f2", Size: 1000, Records: 10, SequenceNumber: 2, Partition: []schema.Value{long(2)}, AllMatch: true}
	if diff := cmp.Diff([]Task{want}, must(table.plan("p = 2")).Tasks); diff != "" {
		t.Errorf("tasks (-want +got):\n%s", diff)
	}
}

func TestEmptyTableHasNoTasks(t *testing.T) {
	if plan := must(newTable("id long", "", nil).plan("id = 1")); len(plan.Tasks)+plan.Files+plan.Manifests != 0 {
		t.Errorf("plan = %+v", plan)
	}
}

func TestWarmPlansReadNothing(t *testing.T) {
	table := newTable("id long, v long", "", nil)
	table.append(file(0), file(1))
	table.forget()
	for _, step := range []struct {
		where string
		reads int64
	}{{"id = 1", 2}, {"id > 12", 0}, {"", 0}, {"v = 1", 1}, {"v = 1 and id = 1", 0}} {
		must(table.plan(step.where))
		if got := table.store.opened.Swap(0); got != step.reads {
			t.Errorf("%q read %d files, want %d", step.where, got, step.reads)
		}
	}
	table.files.Cache = nil
	if got := paths(must(table.plan("id = 1"))); got != "f0" {
		t.Errorf("without a cache: %s", got)
	}
}

func TestTableLargerThanTheCacheStaysPartlyWarm(t *testing.T) {
	table := newTable("id long", "", map[string]string{"commit.manifest-merge.enabled": "false"})
	const manifests = 200
	for n := range manifests {
		files := make([]manifest.DataFile, 100)
		for i := range files {
			files[i] = file(100*n + i)
		}
		table.append(files...)
	}
	table.files.Cache = storage.NewCache(1 << 20) // for about two thirds of them
	must(table.plan("id = 1"))
	table.store.opened.Store(0)
	if plan := must(table.plan("id = 11")); paths(plan) != "f1" {
		t.Errorf("tasks: %s", paths(plan))
	}
	if reads := table.store.opened.Load(); reads < manifests/2 || reads > manifests*4/5 {
		t.Errorf("the second plan read %d of %d manifests", reads, manifests)
	}
}

func TestOneFilterPrunesEverySpecAndWidenedPartitions(t *testing.T) {
	table := newTable("id long, p int", "p", nil)
	table.append(file(0, schema.IntValue(schema.KindInt, -2)), file(1, schema.IntValue(schema.KindInt, 9)))
	must(table.plan("")) // caches tuples of the old type
	table.edit(`"type":"int"`, `"type":"long"`, `"default-spec-id":0`, `"default-spec-id":1`,
		`"partition-specs":[`, `"partition-specs":[{"spec-id":1,"fields":[{"source-id":2,"field-id":1001,"name":"t","transform":"truncate[10]"}]},`,
		`"last-partition-id":1000`, `"last-partition-id":1001`)
	late, low, high := file(2, long(-7)), file(3, long(-10)), file(4, long(6000000000))
	low.SpecID, high.SpecID = 1, 1
	table.append(late, low, high)

	plan := must(table.plan("p < 0"))
	if got := paths(plan); got != "f0! f2! f3!" {
		t.Errorf("p < 0: %s", got)
	}
	if diff := cmp.Diff(long(-2), plan.Tasks[0].Partition[0]); diff != "" || plan.Tasks[2].SpecID != 1 {
		t.Errorf("tasks %+v:\n%s", plan.Tasks, diff)
	}
	if got := paths(must(table.plan("p > 9"))); got != "f4!" {
		t.Errorf("p > 9: %s", got)
	}
}

func TestSnapshotWithoutAList(t *testing.T) {
	table := newTable("id long, p long", "p", nil)
	table.append(file(0, long(1)), file(1, long(2)))
	listed := table.manifests()[0]
	old := &metadata.Snapshot{ID: 5, Manifests: []string{listed.Path}}
	if plan := must(PlanScan(table.ctx, table.files, table.meta, old, table.bind("p = 2"))); paths(plan) != "f1!" || plan.Files != 2 {
		t.Errorf("plan = %+v", plan)
	}

	// An upgraded table lists such manifests in its next snapshot.
	snap := must(table.next(old, Change{Added: []manifest.DataFile{file(2, long(3))}}))
	table.forget()
	want := listed
	want.SequenceNumber, want.MinSequenceNumber, want.Partitions = 0, 0, nil
	if diff := cmp.Diff(want, must(table.list(table.ctx, snap))[1]); diff != "" {
		t.Errorf("listed (-want +got):\n%s", diff)
	}
}

func TestOtherFileFormatsAreRefusedOnlyIfTheyMatch(t *testing.T) {
	table := newTable("id long", "", nil)
	orc := file(1)
	orc.Format = "ORC"
	table.append(file(0), orc)
	if got := paths(must(table.plan("id = 1"))); got != "f0" {
		t.Errorf("id = 1: %s", got)
	}
	_, err := table.plan("")
	wantError(t, err, "f1", "ORC")
}

func TestDamagedFilesAreErrorsThatNameThem(t *testing.T) {
	table := newTable("id long", "", nil)
	table.append(file(0))
	table.append(file(1))
	for _, location := range []string{table.head().ManifestList, table.manifests()[1].Path} {
		whole := must(storage.ReadAll(table.ctx, table.files, location, 1<<20))
		for n := range len(whole) + 1 {
			must(0, table.store.Delete(table.ctx, location))
			table.forget()
			if n == 0 {
				_, err := table.plan("")
				wantError(t, err, location)
			}
			must(0, storage.WriteAll(table.ctx, table.files, location, whole[:n]))
			if _, err := table.plan(""); n < len(whole) {
				wantError(t, err, location)
			} else if err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestCancelledPlanIsAnError(t *testing.T) {
	table := newTable("id long", "", nil)
	table.append(file(0))
	ctx, cancel := context.WithCancel(table.ctx)
	cancel()
	if _, err := PlanScan(ctx, table.files, table.meta, table.head(), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v", err)
	}
}

const tenColumns = "id long, a long, b long, c long, d long, e long, f string, g string, h string, i string"

// tenColumnFile is a file with the metrics of tenColumns.
func tenColumnFile(n int) manifest.DataFile {
	f := file(n)
	f.Path = fmt.Sprintf("mem://lake/warehouse/sales/orders/data/00000-0-%016x%016x-00001.parquet", rand.Uint64(), rand.Uint64())
	f.SplitOffsets = []int64{4}
	for id := 2; id <= 10; id++ {
		m := schema.Metrics{FieldID: id, Size: rand.Int64N(50_000), Values: 10, NaNs: -1, Lower: long(rand.N(100)), Upper: long(1e6 - rand.N(100))}
		if id > 6 {
			m.Lower, m.Upper = fmt.Append(nil, "alpha ", rand.N(10)), fmt.Append(nil, "omega ", rand.N(10))
		}
		f.Metrics = append(f.Metrics, m)
	}
	return f
}

func BenchmarkPlan200000Files(b *testing.B) {
	table := newTable(tenColumns, "", nil)
	for commit := range 200 {
		files := make([]manifest.DataFile, 1000)
		for i := range files {
			files[i] = tenColumnFile(1000*commit + i)
		}
		table.append(files...)
	}
	for _, state := range []string{"cold", "warm"} {
		b.Run(state, func(b *testing.B) {
			for b.Loop() {
				if state == "cold" {
					table.forget()
				}
				if plan := must(table.plan("id = 1234567")); len(plan.Tasks) != 1 {
					b.Fatalf("%d tasks", len(plan.Tasks))
				}
			}
		})
	}
}
