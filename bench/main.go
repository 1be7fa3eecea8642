package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
)

type settings struct {
	rows, engines regexp.Regexp
	scale         float64
	runs          int
	dir           string
	profiles      string
	page          string
}

// scaled shrinks a size of the full benchmark.
func (s *settings) scaled(n int) int { return max(1, int(float64(n)*s.scale)) }

func main() {
	log.SetFlags(0)
	var s settings
	all := regexp.MustCompile("")
	flag.TextVar(&s.rows, "rows", all, "run the rows whose names match this `pattern`")
	flag.TextVar(&s.engines, "engines", all, "run the engines whose names match this `pattern`: lakekit, iceberg-go, pyiceberg, parquet-go, duckdb, spark, iceberg-java")
	flag.Float64Var(&s.scale, "scale", 1, "multiply the numbers of rows, files and snapshots by this")
	flag.IntVar(&s.runs, "runs", 5, "take the median of this many runs, or fewer of a slow one")
	flag.StringVar(&s.dir, "dir", "", "write tables below this `folder`, which should be on a real disk (default: the user's cache folder)")
	flag.StringVar(&s.profiles, "cpuprofile", "", "write a CPU profile of each of lakekit's runs into this `folder`")
	flag.StringVar(&s.page, "page", "", "put each row into the table of this Markdown `file`, and draw its chart again")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, &s, os.Stdout)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func workloads(s *settings) []workload {
	return slices.Concat(smallAppends(s), races(s), bulkAppends(s), shapeAppends(s), csvLoads(s), flightLoads(s), plans(s), changes(s), scans(s), shapeScans(s), deletedScans(s), upserts(s),
		compactions(s), cleanups(s), aggregates(), onS3(s), restServers(s), startUp())
}

// run prints each row as it is measured. A wrong result is an error; a missed target is not.
func run(ctx context.Context, s *settings, out io.Writer) error {
	chosen := slices.DeleteFunc(workloads(s), func(w workload) bool { return !s.rows.MatchString(w.name) })
	if len(chosen) == 0 {
		return fmt.Errorf("no row's name matches %q", &s.rows)
	}
	l, err := newLab(ctx, s)
	if err != nil {
		return err
	}
	defer l.close()
	var order []string
	for _, w := range workloads(s) {
		order = append(order, w.name)
	}
	printHeader(out, s)
	for _, w := range chosen {
		o, err := w.run(l)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		var row strings.Builder
		if printRow(io.MultiWriter(out, &row), o); s.page != "" {
			if err := updatePage(s.page, row.String(), order); err != nil {
				return err
			}
		}
	}
	return nil
}
