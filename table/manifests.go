package table

import (
	"context"
	"slices"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/snapshot"
)

// ClusterManifests commits a snapshot in which the files of the given manifests are
// listed in the order of their partitions, and returns the manifests that list them.
// The error matches [catalog.ErrConflict] if the branch no longer has one of the given.
//
// Package maintenance chooses the manifests, and chooses again after a conflict.
func (t *Table) ClusterManifests(ctx context.Context, manifests []manifest.File, opts ...WriteOption) (_ Commit, written []manifest.File, _ error) {
	var total int64
	for i := range manifests {
		total += manifests[i].LiveFiles()
	}
	commit, err := t.transact(ctx, append(slices.Clip(opts), noBatch), func(tx *Tx) error {
		return tx.change(func() (operation, error) {
			clustering, err := snapshot.Cluster(tx.ctx, tx.base.Files, tx.files, tx.base.Metadata, manifests, t.settings.budget,
				func(done int64) { t.settings.progress(Progress{Done: done, Total: total}) })
			if err != nil || len(clustering.Replaced) == 0 {
				return nil, err
			}
			written = clustering.Written
			return step(func(a *attempt, tx *Tx) error {
				next, err := a.snapshotFor(tx)
				if err != nil {
					return err
				}
				next.change.Clustering = clustering
				return a.closeSnapshot() // here, so that its conflict is a refusal and no lost race
			}), nil
		})
	})
	if err != nil {
		return Commit{}, nil, err
	}
	return commit, written, nil
}
