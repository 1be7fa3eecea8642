package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
)

// ErrAlreadyAdded reports a file that [Table.AddFiles] would put in a table twice.
var ErrAlreadyAdded = errors.New("already in the table")

// AddFiles adopts Parquet files where they lie, all or none. A location is a file
// or a folder, in which Hive's KEY=VALUE folders give partition values. The files
// must lie outside the table's own folders, and must never change or move: lakekit
// does not copy them, and does not delete them.
//
// Each file must hold one partition, and columns that the table has, in types that
// every engine reads alike. One that any branch has fails with [ErrAlreadyAdded], and
// one that it may have had fails with [ErrMaybeAdded].
func (t *Table) AddFiles(ctx context.Context, locations []string, opts ...WriteOption) (Commit, error) {
	return t.transact(ctx, opts, func(tx *Tx) error { return tx.AddFiles(ctx, locations) })
}

// AddFiles adopts Parquet files, as [Table.AddFiles] does.
func (tx *Tx) AddFiles(ctx context.Context, locations []string) error {
	return tx.change(func() (operation, error) {
		meta, err := tx.metadata()
		if err != nil {
			return nil, err
		}
		if err := snapshot.CheckWritable(meta); err != nil {
			return nil, err
		}
		zone, err := tx.table.zone(meta)
		if err != nil {
			return nil, err
		}
		store, op := tx.base.Files.Store, &addFilesOp{appendOp: appendOp{schema: meta.Schema()}}
		if op.adopter, err = rowio.NewAdopter(store, meta, zone, tx.table.settings.budget); err != nil {
			return nil, err
		}
		doubtUntil, err := tx.forgottenAdoptions(meta)
		if err != nil {
			return nil, err
		}
		var done int64
		for file, err := range parallel.Map(ctx, findCandidates(ctx, store, locations), func(c rowio.Candidate) (manifest.DataFile, error) {
			if err := checkOutside(meta, c.Location); err != nil {
				return manifest.DataFile{}, err
			}
			if c.Modified.Before(doubtUntil) {
				return manifest.DataFile{}, fmt.Errorf("%s: %w", c.Location, ErrMaybeAdded)
			}
			return op.adopter.Describe(ctx, c)
		}) {
			if err != nil {
				return nil, err
			}
			if file.Records == 0 {
				continue
			}
			if twin := op.known.add(file.Path, file.Size); twin != "" {
				return nil, fmt.Errorf("%s is given twice, also as %s", file.Path, twin)
			}
			op.files, done = append(op.files, file), done+file.Records
			tx.table.settings.progress(Progress{Done: done})
		}
		if len(op.files) == 0 {
			return nil, nil
		}
		return op, nil
	})
}

// addFilesOp adds files that were there before the transaction.
type addFilesOp struct {
	appendOp
	adopter *rowio.Adopter
	known   fileSet
}

func (op *addFilesOp) apply(a *attempt, tx *Tx) error {
	meta, err := a.metadata()
	if err != nil {
		return err
	}
	if err := op.checkNew(a, meta); err != nil {
		return err
	}
	properties, err := op.adopter.Properties(meta)
	if err != nil {
		return err
	}
	if len(properties) > 0 {
		a.update(metadata.SetProperties{Updates: properties})
	}
	a.noteAdoption(meta)
	return op.appendOp.apply(a, tx)
}

// checkNew looks in every branch, since a publish could bring two of them together.
// It runs in each attempt, so it also sees what a rival has just adopted.
func (op *addFilesOp) checkNew(a *attempt, meta *metadata.Table) error {
	if a.next != nil {
		for _, f := range a.next.change.Added {
			if twin := op.known.find(f.Path, f.Size); twin != "" {
				return fmt.Errorf("%s is given twice, also as %s", twin, f.Path)
			}
		}
	}
	a.requireRef(metadata.Main) // which a rival's commit may be the first to make
	for _, name := range slices.Sorted(maps.Keys(meta.Refs)) {
		if meta.Refs[name].Type == metadata.Branch {
			if err := a.checkNotOn(meta, name, &op.known); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkNotAdoptedOnMain refuses to replay a file that main has too, as it can after
// a rollback. Files that a write made are new, and cost no look.
func (a *attempt) checkNotAdoptedOnMain(files []manifest.DataFile) error {
	var adopted fileSet
	for _, f := range files {
		if !strings.HasPrefix(f.Path, a.draft.DataLocation()+"/") {
			adopted.add(f.Path, f.Size)
		}
	}
	meta, err := a.metadata()
	if err != nil || len(adopted.bySpelling) == 0 {
		return err
	}
	return a.checkNotOn(meta, metadata.Main, &adopted)
}

// checkNotOn refuses files that a branch has, and assumes that it stays as it is.
func (a *attempt) checkNotOn(meta *metadata.Table, branch string, files *fileSet) error {
	if err := a.batch.Wait(); err != nil { // the head may be this attempt's
		return err
	}
	a.requireRef(branch)
	head, err := meta.Head(branch)
	if err != nil {
		return err
	}
	live, err := snapshot.NewStream(a.ctx, a.base.Files, meta, head, nil)
	if err != nil {
		return err
	}
	for task, err := range live.Tasks(a.ctx) {
		if err != nil {
			return err
		}
		if twin := files.find(task.Path, task.Size); twin != "" {
			return fmt.Errorf("%s is %w: branch %q has %s", twin, ErrAlreadyAdded, branch, task.Path)
		}
	}
	if head == nil {
		return nil
	}
	return a.checkNotCompacted(meta, head, files)
}

// checkNotCompacted refuses files whose rows a compaction has moved, as far back as
// history goes, or to where the table was last empty.
func (a *attempt) checkNotCompacted(meta *metadata.Table, head *metadata.Snapshot, files *fileSet) error {
	for snap, err := range meta.Ancestors(head.ID) {
		if err != nil || totalRows(snap) == 0 {
			return err
		}
		if snap.Operation() != "replace" || summaryNumber(snap, "deleted-data-files", 0) == 0 {
			continue
		}
		change, err := snapshot.ChangeOf(a.ctx, a.base.Files, meta, snap)
		if err != nil {
			return err
		}
		for _, f := range change.Removed {
			if twin := files.find(f.Path, f.Size); twin != "" {
				return fmt.Errorf("%s is %w: snapshot %d compacted its rows into other files", twin, ErrAlreadyAdded, snap.ID)
			}
		}
	}
	return nil
}
