package main

import (
	"cmp"
	"flag"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/internal/testenv"
)

var withSpark = flag.Bool("spark", false, "also run Spark, which takes a minute")

func TestEveryRowRunsAndAgreesAtTinyScale(t *testing.T) {
	all := *regexp.MustCompile("")
	s := &settings{rows: all, engines: all, scale: 0.002, runs: 1, dir: t.TempDir()}
	if !*withSpark {
		s.engines = *regexp.MustCompile("^[^s]") // all but Spark
	}
	var report strings.Builder
	if err := run(t.Context(), s, &report); err != nil {
		t.Fatal(err)
	}
	for _, w := range workloads(s) {
		t.Run(w.name, func(t *testing.T) {
			want := func(pattern string) {
				if !regexp.MustCompile("(?m)^\\| `" + w.name + "` .*" + pattern).MatchString(report.String()) {
					t.Errorf("no %s in its row of:\n%s", pattern, &report)
				}
			}
			if w.lacks != "" {
				want("skipped: " + w.lacks)
				if strings.HasSuffix(w.lacks, flightsFile) {
					t.Skip("needs " + w.lacks)
				}
				testenv.SkipOrFail(t, "needs "+w.lacks)
			}
			switch {
			case slices.Contains(w.engines, spark) && !*withSpark:
				want(`x\) \| not judged`)
			case w.budget > 0 && runtime.GOOS != "linux":
				want(`not judged`)
			default:
				want(`x\) \| (yes|\*\*no)`)
			}
			if strings.HasPrefix(w.name, "writers-") {
				want(`; 0 of \d+ failed .*; 0 of \d+ failed `)
			}
			if matched, _ := regexp.MatchString("^(writers|commit)-", w.name); matched && runtime.GOOS == "linux" {
				want(`metadata [\d.]+ kB an append.*metadata [\d.]+ kB an append`)
			}
		})
	}
}

func TestDigestNoticesAValueInTheWrongRow(t *testing.T) {
	digest := func(rows []orders.Order) (d job.Digest) {
		for i := range rows {
			d.AddOrder(&rows[i], true)
		}
		return d
	}
	rows := orders.Rows(2, job.Seed)
	want := digest(rows)
	if got := digest([]orders.Order{rows[1], rows[0]}); got != want {
		t.Error("the order of rows changed the digest")
	}
	rows[0].Note, rows[1].Note = rows[1].Note, rows[0].Note
	if digest(rows) == want {
		t.Error("swapping two notes left the digest as it was")
	}
}

func TestVerdict(t *testing.T) {
	for _, c := range []struct {
		ours, floor float64
		written     uint64
		failed      int
		memory      uint64
		want        string
	}{
		{ours: 5, memory: 64, want: "yes"},
		{ours: 5, failed: 1, want: "**no**: appends failed"},
		{ours: 6, want: "**no**"},
		{ours: 6, floor: 4.5, want: "**no**"},
		{ours: 6, floor: 4.7, want: "yes, by the floor"},
		{ours: 11, floor: 11, want: "**no**: behind"},
		{ours: 5, memory: 65, want: "**no**: over the budget"},
		{ours: 5, written: 101, want: "**no**: larger files"},
	} {
		o := outcome{
			workload: workload{engines: tableEngines, targets: []target{{2, fasterPeer}}, noLargerThan: pyiceberg, budget: 64},
			measured: map[engine]measurement{
				lakekit: {seconds: c.ours, written: c.written, failed: c.failed, memory: cmp.Or(c.memory, 1)}, icebergGo: {seconds: 30}, pyiceberg: {seconds: 10, written: 100},
			},
			floorSeconds: c.floor,
		}
		if got := o.verdict(); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
