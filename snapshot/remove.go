package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
)

// A fileID names a file, or one of the vectors in a Puffin file.
type fileID struct {
	path   string
	offset int64
}

func idOf(f *manifest.DataFile) fileID { return fileID{f.Path, f.ContentOffset} }

// partitionSet is a set of partitions: their tuples, by spec ID and key.
type partitionSet map[int]map[string]partition.Tuple

func (p partitionSet) add(f *manifest.DataFile) {
	if p[f.SpecID] == nil {
		p[f.SpecID] = map[string]partition.Tuple{}
	}
	p[f.SpecID][f.Partition.Key()] = f.Partition
}

// A remover takes a change's files out of the parent's manifests.
type remover struct {
	*builder
	data    map[string]bool // the data files to remove
	deletes map[fileID]bool // the delete files to remove
	vectors map[string]bool // the data files that get a vector

	// The partitions in which to look through manifests of each content.
	dataPartitions, deletePartitions partitionSet

	sharedPuffins func() (map[string]bool, error) // see puffinsInUse

	mu    sync.Mutex // guards found and the builder's tally
	found map[fileID]bool
}

func (b *builder) newRemover(c Change) (*remover, error) {
	r := &remover{
		builder: b, data: map[string]bool{}, deletes: map[fileID]bool{}, vectors: map[string]bool{},
		dataPartitions: partitionSet{}, deletePartitions: partitionSet{}, found: map[fileID]bool{},
	}
	for i := range c.Removed {
		f := &c.Removed[i]
		if r.deletePartitions.add(f); f.Content == manifest.Data {
			r.dataPartitions.add(f)
			r.data[f.Path] = true
		} else {
			r.deletes[idOf(f)] = true
		}
	}
	for i := range c.Added {
		if f := &c.Added[i]; f.IsVector() {
			if r.vectors[f.Target()] {
				return nil, fmt.Errorf("the change gives data file %s two deletion vectors, and it can have only one", f.Target())
			}
			r.deletePartitions.add(f)
			r.vectors[f.Target()] = true
		}
	}
	return r, nil
}

// remove returns list with the manifests that hold c's removed files written again.
// Those files stay in them, marked as deleted, to record what the snapshot did.
func (b *builder) remove(ctx context.Context, list []manifest.File, c Change) ([]manifest.File, error) {
	if len(c.Removed) == 0 && b.added.vectors == 0 {
		return list, nil
	}
	r, err := b.newRemover(c)
	if err != nil {
		return nil, err
	}
	r.sharedPuffins = parallel.Once(func() (map[string]bool, error) { return r.puffinsInUse(ctx, list, c.Added) })
	var likely, others []*manifest.File
	for i := range list {
		if !c.Elsewhere[list[i].Path] && r.mayHold(&list[i]) {
			likely = append(likely, &list[i])
		} else {
			others = append(others, &list[i])
		}
	}
	missing := func(f manifest.DataFile) bool { return !r.found[idOf(&f)] }
	rewritten := map[*manifest.File][]manifest.File{}
	err = r.search(ctx, likely, rewritten)
	if err == nil && slices.ContainsFunc(c.Removed, missing) {
		// Another writer's wrong summary would otherwise be a conflict on every attempt.
		err = r.search(ctx, others, rewritten)
	}
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(c.Removed, missing); i >= 0 {
		return nil, fmt.Errorf("%w: file %s is no longer in the table", metadata.ErrConflict, c.Removed[i].Path)
	}

	result := make([]manifest.File, 0, len(list))
	for i := range list {
		if written, ok := rewritten[&list[i]]; ok {
			result = append(result, written...)
		} else {
			result = append(result, list[i])
		}
	}
	return result, nil
}

// mayHold judges a manifest by its partition summaries.
func (r *remover) mayHold(m *manifest.File) bool {
	tuples := r.dataPartitions[m.SpecID]
	if m.Deletes {
		tuples = r.deletePartitions[m.SpecID]
	}
	if len(tuples) == 0 {
		return false
	}
	types, err := r.meta.PartitionTypes(m.SpecID)
	for _, tuple := range tuples {
		if err != nil || m.MayHold(tuple, types) { // opening it reports the error
			return true
		}
	}
	return false
}

// search rewrites those of some manifests that hold a file to remove.
func (r *remover) search(ctx context.Context, manifests []*manifest.File, rewritten map[*manifest.File][]manifest.File) error {
	p := newPlanner(r.source, nil)
	p.expect(manifests)
	return forEach(ctx, manifests, func(ctx context.Context, i int) error {
		m, holds := manifests[i], r.holdsData
		if m.Deletes {
			holds = r.holdsDeletes
		}
		if affected, err := holds(ctx, p, m); err != nil || !affected {
			return err
		}
		written, err := r.rewrite(ctx, m)
		r.mu.Lock()
		defer r.mu.Unlock()
		rewritten[m] = written
		return err
	})
}

// holdsData looks through the paths that planning has decoded, and usually cached.
func (r *remover) holdsData(ctx context.Context, p *planner, m *manifest.File) (bool, error) {
	spec, types, err := r.spec(m.SpecID)
	if err != nil {
		return false, fmt.Errorf("manifest %s: %w", m.Path, err)
	}
	columns, err := p.columns(ctx, m, newPruner(nil, nil, spec, types))
	if err != nil {
		return false, err
	}
	for c := range columns.Chunks {
		for i, chunk := 0, &columns.Chunks[c]; i < chunk.Len(); i++ {
			if r.data[chunk.Path(i)] {
				return true, nil
			}
		}
	}
	return false, nil
}

// holdsDeletes also refuses a vector that would stay beside a new one.
func (r *remover) holdsDeletes(ctx context.Context, _ *planner, m *manifest.File) (holds bool, _ error) {
	from, err := r.open(ctx, m)
	if err != nil {
		return false, err
	}
	for e, err := range from.Entries() {
		switch f := &e.File; {
		case err != nil:
			return false, err
		case e.Status == manifest.Deleted:
		case r.removes(f):
			holds = true
		case f.IsVector() && r.vectors[f.Target()]:
			return false, fmt.Errorf("%w: data file %s already has a deletion vector, in %s", metadata.ErrConflict, f.Target(), f.Path)
		}
	}
	return holds, nil
}

// removes reports whether a live file goes. Deletes for one data file go with it.
func (r *remover) removes(f *manifest.DataFile) bool {
	if f.Content == manifest.Data {
		return r.data[f.Path]
	}
	return r.deletes[idOf(f)] || r.data[f.Target()]
}

func (r *remover) rewrite(ctx context.Context, m *manifest.File) ([]manifest.File, error) {
	from, err := r.open(ctx, m)
	if err != nil {
		return nil, err
	}
	if !from.Lossless() {
		return nil, fmt.Errorf("manifest %s has fields or partition values that would be lost in rewriting it; "+
			"make this change with the engine that wrote it: %w", m.Path, errors.ErrUnsupported)
	}
	out, err := r.newRoller(m.SpecID, m.Deletes)
	if err != nil {
		return nil, fmt.Errorf("rewrite manifest %s: %w", m.Path, err)
	}
	var shared map[string]bool
	if m.Deletes && r.meta.FormatVersion >= 3 {
		if shared, err = r.sharedPuffins(); err != nil {
			return nil, err
		}
	}
	if err := out.addLive(ctx, from, func(e *manifest.Entry) bool {
		if !r.take(&e.File) {
			return true
		}
		e.Status, e.SnapshotID = manifest.Deleted, r.snap.ID
		return !shared[e.File.Path]
	}); err != nil {
		return nil, err
	}
	r.files.Cache.Remove(m.Path + contentSuffix)
	err = out.finish()
	return out.written, err
}

// take reports whether a live file goes, and counts it if so.
func (r *remover) take(f *manifest.DataFile) bool {
	if !r.removes(f) {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.found[idOf(f)] = true
	r.tally.remove(f, f.Content != manifest.Data && !r.data[f.Target()])
	return true
}
