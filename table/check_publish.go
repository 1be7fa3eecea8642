package table

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/metadata"
)

// ErrUnchecked refuses to give main the rows of a branch without running the table's checks.
var ErrUnchecked = errors.New("the table has checks, which these rows have not passed")

// Audit has [Table.Publish] show inspect what main would hold, just before the commit
// and again whenever another writer comes first. An error refuses the publish. Inspect
// must not write through the same handle. Package quality's Publish gives one that runs
// the table's checks.
func Audit(inspect func(ctx context.Context, main *Scan) error) WriteOption {
	return func(w *writeSettings) { w.audit = inspect }
}

// audit judges the snapshot that a publish would make the head of main.
func (a *attempt) audit(tx *Tx, snapshotID int64) error {
	a.requireChecks()
	if tx.settings.audit == nil {
		if len(checkProperties(a.draft.Properties)) > 0 {
			return fmt.Errorf("%w; use quality.Publish", ErrUnchecked)
		}
		return nil
	}
	v, err := a.view(tx) // which waits for the files of a replay
	if err != nil {
		return err
	}
	a.require(metadata.AssertCurrentSchemaID{SchemaID: v.meta.Schema().ID})
	snap, err := v.meta.Snapshot(snapshotID)
	if err != nil {
		return err
	}
	entry := *a.base
	entry.Metadata = v.meta
	main := tx.table.Scan()
	main.fixed = func(context.Context) (*query, error) {
		return &query{entry: &entry, state: state{snap, v.meta.Schema()}}, nil
	}
	return tx.settings.audit(a.ctx, main)
}

// checkWasMain keeps a rollback from doing what a publish would refuse.
func (a *attempt) checkWasMain(target int64) error {
	meta := a.draft
	if a.requireChecks(); len(checkProperties(meta.Properties)) == 0 {
		return nil
	}
	log, err := meta.SnapshotLog()
	if err != nil || slices.ContainsFunc(log, func(e metadata.SnapshotLogEntry) bool { return e.SnapshotID == target }) {
		return err
	}
	if head, exists := meta.Refs[metadata.Main]; exists {
		for snap, err := range meta.Ancestors(head.SnapshotID) {
			if err != nil || snap.ID == target {
				return err
			}
		}
	}
	return fmt.Errorf("%w: main's history does not have snapshot %d; publish a branch that is there", ErrUnchecked, target)
}
