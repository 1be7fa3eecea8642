package maintenance_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/table"
)

// expectHealth checks the topics that need attention, each as "topic: command".
func expectHealth(tb tabletest.Table, want ...string) maintenance.HealthReport {
	tb.T.Helper()
	r := tabletest.Must(maintenance.Health(tb.T.Context(), tb.Table))(tb.T)
	var got []string
	for _, f := range r.Findings {
		if f.Attention {
			got = append(got, fmt.Sprintf("%s: %s", f.Topic, f.Command))
		}
	}
	if !slices.Equal(got, want) || r.NeedsAttention() != (len(want) > 0) {
		tb.T.Errorf("got %q, want %q: %+v", got, want, r.Findings)
	}
	return r
}

// healthTable is for a bubble, between which the shared zstd decoder cannot pass.
func healthTable(t *testing.T, name string, properties ...string) tabletest.Table {
	set := map[string]string{"write.parquet.compression-codec": "snappy"}
	for _, p := range properties {
		key, value, _ := strings.Cut(p, "=")
		set[key] = value
	}
	return tabletest.NewLake(t).Create(name, "p int, v long", table.PartitionBy("p"), table.Properties(set))
}

func TestHealthAgreesWithWhatMaintenanceThenDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, tb := t.Context(), healthTable(t, "a.t", "commit.manifest-merge.enabled=false")
		expectHealth(tb)
		for i := range 12 {
			tb.Add(fmt.Sprintf("1|%d", i), "1|-1")
		}
		tabletest.Must(tb.Delete(ctx, table.Where("v < 3 and v >= 0")))(t)
		time.Sleep(6 * 24 * time.Hour)
		r := expectHealth(tb, "files: lakectl compact a.t", "deletes: lakectl compact a.t",
			"snapshots: lakectl expire a.t", "metadata: lakectl rewrite-manifests a.t")
		if r.Files.Count != 12 || r.Files.Small != 12 || r.Files.Rows != 24 || r.Deletes.Positions != 3 ||
			r.Files.Sizes[0] != (maintenance.SizeBucket{Files: 12, Bytes: r.Files.Bytes}) {
			t.Errorf("got %+v", r)
		}
		expired := tabletest.Must(tabletest.Must(maintenance.PlanExpiry(ctx, tb.Table, maintenance.ExpireOptions{}))(t).Run(ctx))(t)
		packed := tabletest.Must(tabletest.Must(maintenance.PlanCompaction(ctx, tb.Table, maintenance.CompactOptions{}))(t).Run(ctx))(t)
		said := []int64{r.Snapshots.ToExpire, r.Files.ToCompact, r.Files.AfterCompaction, r.Deletes.ToDrop}
		done := []int64{int64(expired.Expired), int64(packed.RemovedFiles), int64(packed.AddedFiles), int64(packed.RemovedDeleteFiles)}
		if !slices.Equal(said, done) {
			t.Errorf("health said %v, and %v was done", said, done)
		}
		if after := expectHealth(tb); after.Findings[0].Command != "" || !after.Freshness.LastWrite.Equal(*r.Freshness.LastWrite) {
			t.Errorf("after compaction: %+v", after)
		}
	})
}

func TestHealthNamesNoCommandThatWouldDoNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tb := healthTable(t, "a.t", "gc.enabled=false")
		var rows []string
		for p := range 20 {
			rows = append(rows, fmt.Sprintf("%d|0", p))
		}
		tb.Add(rows...)
		tb.Add("20|0")
		time.Sleep(6 * 24 * time.Hour)
		r := expectHealth(tb)
		if files, history := r.Findings[0], r.Findings[2]; r.Files.Small != 21 || files.Command+history.Command != "" || !strings.Contains(history.Summary, "gc.enabled") {
			t.Errorf("got %+v", r)
		}
	})
}

func TestHealthNoticesAWriterThatStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tb := healthTable(t, "a.t")
		for p := range 5 {
			tb.Add(fmt.Sprintf("%d|0", p))
			time.Sleep(time.Hour)
		}
		expectHealth(tb)
		time.Sleep(3 * time.Hour)
		expectHealth(tb, "freshness: lakectl history a.t")
	})
}

func TestHealthNoticesSkewAndMetadataThatPilesUp(t *testing.T) {
	tb := healthTable(t, "a.t", "write.target-file-size-bytes=15000",
		"write.metadata.delete-after-commit.enabled=false", "write.metadata.previous-versions-max=1")
	rows := []string{"1|0", "2|0"}
	for i := range int64(3000) {
		rows = append(rows, fmt.Sprintf("3|%d", i*0x1e3779b97f4a7c15))
	}
	tb.Add(rows...)
	r := expectHealth(tb, "metadata: lakectl alter a.t set write.metadata.delete-after-commit.enabled=true", "skew: lakectl inspect a.t partitions")
	if r.Partitions.Count != 3 || r.Partitions.Largest != "p=3" {
		t.Errorf("got %+v", r.Partitions)
	}
}

func TestHealthCommandsSurviveAShell(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	for name, want := range map[string]string{"a.it's $(id); x": "compact|a.it's $(id); x|", "-a.t": "compact|--|-a.t|"} {
		tb := healthTable(t, name)
		tb.Add("1|1")
		tb.Add("1|2")
		command := expectHealth(tb).Findings[0].Command
		if got := tabletest.Must(exec.Command("sh", "-c", `lakectl() { printf '%s|' "$@"; }; `+command).Output())(t); string(got) != want {
			t.Errorf("%s gives %q, want %q", command, got, want)
		}
	}
}
