package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/maintenance"
)

func (a *app) healthCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "health [TABLE]",
		Short: "Show what slows a table or wastes its storage, and the command that helps",
		Long: `Measure small files, deletes, snapshots, metadata, skew and freshness, from
metadata alone. A "!" marks what needs attention. Without TABLE, it looks at
every table and shows only what is marked.`,
		Example: `  lakectl health sales.orders
  lakectl health -o json`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableOrFile,
		RunE: a.run(func(ctx context.Context, args []string) error {
			if len(args) == 0 {
				return a.healthOfAll(ctx)
			}
			return a.health(ctx, args[0])
		}),
	}
}

// healthOf leads the report's commands to this run's catalog.
func (a *app) healthOf(ctx context.Context, name string) (maintenance.HealthReport, error) {
	t, err := a.openToRead(ctx, name)
	if err != nil {
		return maintenance.HealthReport{}, err
	}
	r, err := maintenance.Health(ctx, t.Table)
	for i, f := range r.Findings {
		r.Findings[i].Command = strings.Replace(f.Command, usualName, program+a.catalogFlags(), 1)
	}
	return r, err
}

func (a *app) health(ctx context.Context, name string) error {
	r, err := a.healthOf(ctx, name)
	switch {
	case err != nil:
		return err
	case a.format.Format == output.CSV:
		return a.printHealthRecords(ctx, r)
	case !a.forPeople():
		return output.Record(ctx, a.printer(a.zone.location), r)
	}
	var s summary
	for _, f := range r.Findings {
		s.addFinding(f)
	}
	s.addHistogram(r.Files.Sizes)
	return s.print()
}

// healthOfAll goes on past a table that it cannot measure.
func (a *app) healthOfAll(ctx context.Context) error {
	names, err := a.tableNames(ctx, "")
	if err != nil {
		return err
	}
	if len(names) == 0 {
		note("There are no tables.")
	}
	var reports []maintenance.HealthReport
	var s summary
	for _, name := range names {
		r, err := a.healthOf(ctx, name)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			complain("%v", err)
			continue
		}
		reports = append(reports, r)
		fmt.Fprintln(&s, safeLine("%s%s", name, when(!r.NeedsAttention(), " is healthy")))
		for _, f := range r.Findings {
			if f.Attention {
				s.addFinding(f)
			}
		}
	}
	if a.forPeople() {
		err = s.print()
	} else {
		err = a.printHealthRecords(ctx, reports...)
	}
	if failed := len(names) - len(reports); failed > 0 {
		return fmt.Errorf("%s could not be measured; '%s verify TABLE' may show why", wording.Count(int64(failed), "table"), program)
	}
	return err
}

type listedFinding struct {
	Table     string `iceberg:"table"`
	Topic     string `iceberg:"topic"`
	Attention bool   `iceberg:"attention"`
	Summary   string `iceberg:"summary"`
	Command   string `iceberg:"command"`
}

// printHealthRecords gives CSV, which cannot nest, a row for each finding.
func (a *app) printHealthRecords(ctx context.Context, reports ...maintenance.HealthReport) error {
	if a.format.Format != output.CSV {
		return output.Records(ctx, a.printer(a.zone.location), reports)
	}
	var listed []listedFinding
	for _, r := range reports {
		for _, f := range r.Findings {
			listed = append(listed, listedFinding{r.Table, string(f.Topic), f.Attention, f.Summary, f.Command})
		}
	}
	return output.Records(ctx, a.printer(nil), listed)
}

func (s *summary) addFinding(f maintenance.Finding) {
	fmt.Fprintf(s, "%-2s%-11s%s\n", when(f.Attention, "!"), f.Topic, safeLine("%s", f.Summary))
	if f.Command != "" {
		fmt.Fprintf(s, "%13s$ %s\n", "", safeLine("%s", f.Command))
	}
}

func (s *summary) addHistogram(buckets []maintenance.SizeBucket) {
	const width = 30
	var most int64
	for _, b := range buckets {
		most = max(most, b.Files)
	}
	if most == 0 {
		return
	}
	fmt.Fprintf(s, "\n  %-18s%9s%9s\n", "file size", "files", "bytes")
	for label, b := range maintenance.LabelSizes(buckets) {
		bar := strings.Repeat("█", int((b.Files*width+most-1)/most))
		fmt.Fprintf(s, "  %-18s%9s%9s%s\n", label, humanize.Comma(b.Files), wording.Bytes(b.Bytes), when(bar != "", "  "+bar))
	}
}
