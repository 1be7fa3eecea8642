package main

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"strings"

	"github.com/dustin/go-humanize"
)

func printHeader(out io.Writer, s *settings) {
	fmt.Fprintf(out, "%s/%s, %d cores, %s, scale %g (the targets are for scale 1).\n"+
		"Each engine's cell is its median time or rate, then its process's peak memory, which includes any rows to append.\n"+
		"Metadata is every byte that an engine writes but the data files that it leaves, so lost attempts count.\n\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), s.scale)
	printCells(out, "row", "workload", "lakekit", "iceberg-go", "PyIceberg", "other", "ratio (target)", "holds")
	fmt.Fprintln(out, strings.Repeat("| --- ", 8)+"|")
}

func printCells(out io.Writer, cells ...string) {
	fmt.Fprintln(out, "|", strings.Join(cells, " | "), "|")
}

func printRow(out io.Writer, o outcome) {
	var others, ratios []string
	for _, e := range []engine{parquetGo, duckDB, spark, icebergJava, ownAppend, undeleted} {
		if m, ok := o.measured[e]; ok {
			others = append(others, fmt.Sprint(e, " ", m))
		}
	}
	if o.floorSeconds > 0 {
		others = append(others, "floor "+formatSeconds(o.floorSeconds))
	}
	for _, t := range o.targets {
		if ratio := o.ratio(t.peer); !math.IsNaN(ratio) {
			// Rounded down, so that a miss never reads as a hit.
			ratios = append(ratios, fmt.Sprintf("%.1fx %s (%gx)", math.Floor(ratio*10)/10, t.peer, t.ratio))
		}
	}
	if memory := o.measured[lakekit].memory; o.budget > 0 && memory > 0 {
		ratios = append(ratios, fmt.Sprintf("%.2fx the budget of %s (at most 1x)", float64(memory)/float64(o.budget), humanize.IBytes(o.budget)))
	}
	printCells(out, "`"+o.name+"`", o.title,
		o.measured[lakekit].String(), o.measured[icebergGo].String(), o.measured[pyiceberg].String(),
		strings.Join(others, "; "), strings.Join(ratios, "; "), o.verdict())
}

func (m measurement) String() string {
	if m.seconds == 0 {
		return ""
	}
	text := formatSeconds(m.seconds)
	if m.steps > 0 {
		text = count(int(float64(m.steps)/m.seconds)) + " a second"
	}
	if m.memory > 0 {
		text += ", " + humanize.Bytes(m.memory)
	}
	if m.written > 0 {
		text += fmt.Sprintf("; files %.1f MB", float64(m.written)/1e6)
	}
	if m.metadata > 0 {
		text += "; metadata " + humanize.Bytes(uint64(m.metadata)/uint64(m.appends)) + " an append"
	}
	if m.raced > 0 {
		text += fmt.Sprintf("; %s of %s failed", count(m.failed), count(m.raced))
	}
	return text
}

func formatSeconds(seconds float64) string {
	if seconds < 0.9995 {
		return fmt.Sprintf("%.3g ms", seconds*1000)
	}
	return fmt.Sprintf("%.3g s", seconds)
}

func count(n int) string { return humanize.Comma(int64(n)) }
