package main

import (
	"context"
	"fmt"
	"iter"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/table"
)

// filesDeleted is the result of orphans and of drop --purge.
type filesDeleted struct {
	Table     string `iceberg:"table"`
	Files     int64  `iceberg:"deleted_files"`
	Bytes     int64  `iceberg:"deleted_bytes"`
	Spared    int64  `iceberg:"spared_files"`
	TooRecent int64  `iceberg:"recent_files"`
	Changed   bool   `iceberg:"changed"`
	DryRun    bool   `iceberg:"dry_run"`
}

// openToDelete opens a table whose files are to be listed, which has no total, and then deleted.
func (a *app) openToDelete(ctx context.Context, name string) (*table.Table, error) {
	a.progress.begin()
	return a.openTable(ctx, name, []table.Option{table.OnProgress(func(p table.Progress) {
		if p.Total == 0 {
			a.progress.show("listing files", p.Done, -1, false)
		} else {
			a.progress.show("deleting files", p.Done, p.Total, false)
		}
	})})
}

// filesShown is how many files a message names.
const filesShown = 20

func (a *app) noteKept(r maintenance.Removal, tooRecent int64) {
	if !a.forPeople() {
		return
	}
	if tooRecent > 0 {
		note("Too recent to delete: %s that the table does not use.", wording.Count(tooRecent, "file"))
	}
	if r.Spared > 0 {
		note("Not the table's to delete: %s.", wording.Count(r.Spared, "file"))
	}
	for _, f := range r.SparedFiles[:min(len(r.SparedFiles), filesShown)] {
		note("  %s: %s", f.Location, f.Reason)
	}
}

// sampleDoomed shows people the first of a plan's files.
func (a *app) sampleDoomed(files iter.Seq2[maintenance.File, error], total int64) error {
	if !a.forPeople() {
		return nil
	}
	var shown int64
	for f, err := range files {
		if err != nil {
			return err
		}
		if shown++; shown > filesShown {
			note("  and %s; --list prints them all", wording.Count(total-filesShown, "more file"))
			break
		}
		if _, err := fmt.Fprintln(stdout{}, safeLine("  %s", f.Location)); err != nil {
			return err
		}
	}
	return nil
}

type doomedFile struct {
	Location string `iceberg:"location"`
	Bytes    *int64 `iceberg:"bytes"`
}

// listDoomed prints a plan's files, of which there may be millions.
func (a *app) listDoomed(ctx context.Context, files iter.Seq2[maintenance.File, error]) error {
	a.progress.end()
	return printEach(ctx, a.printer(nil), files, func(f maintenance.File) doomedFile { return doomedFile{f.Location, known(f.Size)} })
}
