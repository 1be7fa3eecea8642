package tabletest

import (
	"context"
	"slices"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/table"
)

// A Reporter is a test that can go on after a failure.
type Reporter interface {
	Helper()
	Errorf(format string, args ...any)
}

// Verify reads every table of a catalog but those named, and fails the test on any fault.
func Verify(t Reporter, cat catalog.Catalog, except ...string) {
	t.Helper()
	names, err := cat.Tables(context.Background(), "")
	if err != nil {
		t.Errorf("verify: %v", err)
	}
	for _, name := range names {
		if !slices.Contains(except, name.String()) {
			VerifyTable(t, cat, name.String())
		}
	}
}

// VerifyTable is [Verify] for one table.
func VerifyTable(t Reporter, cat catalog.Catalog, name string) {
	t.Helper()
	ctx := context.Background() // a test's own has ended by the time of its clean-ups
	var report maintenance.VerifyReport
	tb, err := table.Open(ctx, cat, name)
	if err == nil {
		report, err = maintenance.Verify(ctx, tb, maintenance.VerifyOptions{ReadData: true})
	}
	if err != nil {
		t.Errorf("verify %s: %v", name, err)
	}
	for _, f := range slices.Concat(report.Faults, report.Warnings) {
		if f.Kind != maintenance.FaultUnchecked {
			t.Errorf("verify %s: %v", name, f)
		}
	}
}

// An ending is what a Lake leaves out when it verifies itself.
type ending struct {
	everything bool
	tables     []string
}

// Damaged says that the test breaks the named tables on purpose, or with no name, any
// table or the storage itself. They are not verified when it ends.
func (l Lake) Damaged(tables ...string) {
	l.end.everything = l.end.everything || len(tables) == 0
	l.end.tables = append(l.end.tables, tables...)
}

// verify opens the catalog anew, since the test may have closed its own.
func (e *ending) verify(l Lake, opts []catalog.Option) {
	l.t.Helper()
	if e.everything || l.t.Failed() || l.t.Skipped() {
		return
	}
	cat := l.connect(context.Background(), opts)
	defer cat.Close()
	Verify(l.t, cat, e.tables...)
}
