package snapshot

import (
	"context"
	"iter"
	"slices"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// Manifests returns the manifests of a snapshot, newest first. A nil snapshot has none.
func Manifests(ctx context.Context, files storage.Files, meta *metadata.Table, snap *metadata.Snapshot) ([]manifest.File, error) {
	list, err := source{files, meta}.list(ctx, snap)
	return slices.Clone(list), err
}

// LiveEntries yields, with all their fields, the data files of snap in which rows
// may pass where, and the delete files of the partitions in which they may. It
// holds one manifest at a time, and ends at the first error.
func LiveEntries(ctx context.Context, files storage.Files, meta *metadata.Table, snap *metadata.Snapshot, where *filter.Bound) iter.Seq2[manifest.Entry, error] {
	return func(yield func(manifest.Entry, error) bool) {
		p := newPlanner(source{files, meta}, where)
		if err := p.eachLiveEntry(ctx, snap, func(e manifest.Entry) bool { return yield(e, nil) }); err != nil {
			yield(manifest.Entry{}, err)
		}
	}
}

func (p *planner) eachLiveEntry(ctx context.Context, snap *metadata.Snapshot, yield func(manifest.Entry) bool) error {
	list, err := p.list(ctx, snap)
	if err != nil {
		return err
	}
	var live []*manifest.File
	for i := range slices.Backward(list) {
		if list[i].LiveFiles() != 0 {
			live = append(live, &list[i])
		}
	}
	if live, err = p.pruneManifests(live, new(Pruning)); err != nil {
		return err
	}
	p.expect(live)
	for _, m := range live {
		wanted, err := p.mayMatch(ctx, m)
		if err != nil {
			return err
		}
		if !slices.Contains(wanted, true) {
			continue
		}
		r, err := p.open(ctx, m)
		if err != nil {
			return err
		}
		n := 0
		for e, err := range r.Entries() {
			switch {
			case err != nil:
				return err
			case e.Status == manifest.Deleted:
				continue
			case n < len(wanted) && wanted[n] && !yield(e): // Entries reports a surplus as damage
				return nil
			}
			n++
		}
	}
	return nil
}

// mayMatch judges each live file of a manifest.
func (p *planner) mayMatch(ctx context.Context, m *manifest.File) (may []bool, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	pruner := p.pruners[m.SpecID]
	columns, err := p.columns(ctx, m, pruner)
	if err != nil {
		return nil, err
	}
	for i := range columns.Chunks {
		chunk := &columns.Chunks[i]
		byPartition, byMetrics := pruner.judgeTuples(pruner.inclusive, chunk.Tuples), pruner.judgeFiles(columns, i)
		for file, tuple := range chunk.TupleOf {
			may = append(may, byPartition[tuple] != filter.None && (m.Deletes || byMetrics[file] != filter.None))
		}
	}
	return may, nil
}
