package snapshot

import (
	"context"
	"iter"
	"slices"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/storage"
)

// A Reach is some deletes, and the way to the data files that they apply to.
type Reach struct {
	Deletes []*Delete

	stream Stream
	wanted map[*Delete]bool
}

// Tasks yields every data file that one of the deletes applies to, and ends at the first
// error. The tasks point to those same deletes, so one that no task has is dangling.
func (r *Reach) Tasks(ctx context.Context) iter.Seq2[Task, error] {
	return func(yield func(Task, error) bool) {
		if len(r.Deletes) == 0 {
			return
		}
		for task, err := range r.stream.Tasks(ctx) {
			if (err != nil || slices.ContainsFunc(task.Deletes, func(d *Delete) bool { return r.wanted[d] })) && !yield(task, err) {
				return
			}
		}
	}
}

// PlanDeletes finds the deletes of the partitions in which rows may pass where. They
// reach data files whether or not the rows of those may pass.
func PlanDeletes(ctx context.Context, files storage.Files, meta *metadata.Table, snap *metadata.Snapshot, where *filter.Bound) (*Reach, error) {
	s := source{files, meta}
	list, err := s.list(ctx, snap)
	if err != nil {
		return nil, err
	}
	manifests := deleteManifests(list)
	whole, part := newPlanner(s, nil), newPlanner(s, where)
	all, err := whole.readDeletes(ctx, manifests)
	if err != nil {
		return nil, err
	}
	if _, err := part.pruneManifests(manifests, new(Pruning)); err != nil {
		return nil, err
	}
	r, scopes := &Reach{wanted: map[*Delete]bool{}}, map[scope]*Delete{}
	for _, d := range all {
		if p := part.pruners[d.SpecID]; p.judgeTuples(p.inclusive, []partition.Tuple{d.Partition})[0] != filter.None {
			r.Deletes, r.wanted[d], scopes[scope{d.SpecID, d.Partition.Key()}] = append(r.Deletes, d), true, d
		}
	}
	if len(r.Deletes) == 0 {
		return r, nil
	}
	r.stream = Stream{planner: whole, list: slices.DeleteFunc(slices.Clone(list), func(m manifest.File) bool { return m.Deletes || !s.mayReach(scopes, &m) })}
	whole.deletes, err = whole.newDeleteIndex(all)
	return r, err
}

// deleteManifests returns those of a list that have live delete files.
func deleteManifests(list []manifest.File) (found []*manifest.File) {
	for i := range list {
		if list[i].Deletes && list[i].LiveFiles() != 0 {
			found = append(found, &list[i])
		}
	}
	return found
}
