package quality

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// MaxSamples is the most samples that a [Result] has.
const MaxSamples = 5

// A Report has the result of each of a table's checks.
type Report struct {
	// SnapshotID is the snapshot that was checked, or 0 if the table has none.
	SnapshotID int64
	Results    []Result
}

// A Result is the outcome of one check. One that cannot be run, as when its column or
// the table that it refers to is gone, has not passed.
type Result struct {
	Kind   table.CheckKind
	Rule   string
	Passed bool
	// Rows counts those at fault. It is 0 for row counts and freshness, which are about no row.
	Rows int64
	// Finding says what was found, in words. It may be empty if the check passed.
	Finding string
	// Samples quotes some of the rows or keys at fault, as in `id=7, qty=-1`.
	Samples []string
}

// Failed returns the results that did not pass.
func (r Report) Failed() (failed []Result) {
	for _, result := range r.Results {
		if !result.Passed {
			failed = append(failed, result)
		}
	}
	return failed
}

// Err returns a [*FailedError], or nil if every check passed.
func (r Report) Err() error {
	if len(r.Failed()) == 0 {
		return nil
	}
	return &FailedError{r}
}

// A FailedError holds a report in which some checks failed.
type FailedError struct{ Report Report }

func (e *FailedError) Error() string {
	var failures []string
	for _, r := range e.Report.Failed() {
		failures = append(failures, r.Rule+": "+r.Finding)
	}
	return wording.Count(int64(len(failures)), "check") + " failed: " + strings.Join(failures, "; ")
}

// Check runs the table's checks over one snapshot: the latest, unless a [table.Point]
// names another. With [table.Where] they see only those rows; other options have no
// effect. A check that fails is in the report, and is no error.
func Check(ctx context.Context, t *table.Table, opts ...table.ScanOption) (Report, error) {
	return check(ctx, t, t.Scan(opts...))
}

// A checker runs checks over the rows of one scan.
type checker struct {
	table  *table.Table
	scan   *table.Scan
	schema *schema.Schema
	zone   *time.Location
}

func check(ctx context.Context, t *table.Table, scan *table.Scan) (report Report, _ error) {
	checks, err := scan.Checks(ctx)
	if err != nil {
		return report, err
	}
	c := checker{table: t, scan: scan}
	if c.schema, err = c.rows().Schema(ctx); err != nil {
		return report, err
	}
	if c.zone, err = t.Zone(ctx); err != nil {
		return report, err
	}
	snap, err := scan.Snapshot(ctx)
	if err != nil {
		return report, err
	}
	if snap != nil {
		report.SnapshotID = snap.ID
	}
	for _, stored := range checks {
		result, err := c.run(ctx, stored)
		if err != nil {
			return Report{}, fmt.Errorf("check %q: %w", stored.Rule, err)
		}
		result.Kind, result.Rule = stored.Kind, stored.Rule
		report.Results = append(report.Results, result)
	}
	return report, nil
}

func (c checker) run(ctx context.Context, check table.Check) (Result, error) {
	switch {
	case check.Err != nil:
		return Result{Finding: "it cannot be run: " + check.Err.Error()}, nil //nolint:nilerr // that is its finding
	case check.Kind == table.RowCheck:
		return c.rowRule(ctx, check)
	case check.Kind == table.UniqueCheck:
		return c.unique(ctx, check)
	case check.Kind == table.ReferenceCheck:
		return c.reference(ctx, check)
	case check.Kind == table.RowCountCheck:
		return c.rowCount(ctx, check)
	case len(check.Columns) == 0:
		return c.freshLoad(ctx, check)
	}
	return c.freshColumn(ctx, check)
}

// rows narrows the rows that are being checked.
func (c checker) rows(opts ...table.ScanOption) *table.Scan {
	return c.scan.Again(append(opts, c.scan.Where())...)
}

func selecting(s *schema.Schema, columns []schema.Column) table.ScanOption {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = schema.QuotedName(s, column)
	}
	return table.Select(names...)
}

// rowRule counts the rows that break a rule. A count opens no file whose statistics
// prove that none do, or that all do.
func (c checker) rowRule(ctx context.Context, check table.Check) (r Result, err error) {
	if r.Rows, err = c.rows(check.Breaks).Count(ctx); err != nil || r.Rows == 0 {
		return Result{Passed: true}, err
	}
	r.Finding = "broken by " + wording.Count(r.Rows, "row")
	var about []int
	for _, column := range check.Columns {
		about = append(about, column.ID)
	}
	samples := c.rows(check.Breaks, table.Limit(MaxSamples), selecting(c.schema, rowio.Telling(c.schema, about)))
	shown, err := samples.Schema(ctx)
	if err != nil {
		return r, err
	}
	for b, err := range samples.Batches(ctx) {
		if err != nil {
			return r, err
		}
		for row := range int(b.NumRows()) {
			r.Samples = append(r.Samples, rowio.Quote(b, row, rowio.Leaves(shown), c.zone))
		}
	}
	return r, nil
}
