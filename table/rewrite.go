package table

import (
	"context"
	"errors"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
)

// A Rewriter says which files of a branch's head to exchange for others that hold
// the same rows. It is called for each attempt to commit, and must leave out what
// other commits have overtaken. The added files must be durable.
type Rewriter func(ctx context.Context, meta *metadata.Table, head *metadata.Snapshot) (snapshot.Change, error)

// Rewrite commits a "replace" snapshot to a branch, or nothing if the change is empty.
// Package maintenance is built on it. The files stay the caller's, who must not
// remove them after an unknown outcome.
func (t *Table) Rewrite(ctx context.Context, branch string, rewriter Rewriter) (Commit, error) {
	return t.commitStep(ctx, []WriteOption{OnBranch(branch), noBatch}, func(a *attempt, tx *Tx) error {
		v, err := a.view(tx)
		if err != nil {
			return err
		}
		change, err := rewriter(v.ctx, v.meta, v.head)
		switch {
		case err != nil || len(change.Added)+len(change.Removed) == 0:
			return err
		case change.Rewrites == nil:
			return errors.New("the rewrite does not say which snapshot it read")
		}
		a.require(metadata.AssertCurrentSchemaID{SchemaID: v.meta.Schema().ID})
		a.require(metadata.AssertFormatVersion{FormatVersion: v.meta.FormatVersion})
		if err := a.stage(tx, change, RowCounts{}); err != nil {
			return err
		}
		a.next.change.Rewrites, a.next.change.Summary, a.next.change.Elsewhere = change.Rewrites, change.Summary, change.Elsewhere
		return nil
	})
}
