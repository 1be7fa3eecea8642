package snapshot

import (
	"context"
	"slices"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/storage"
)

// PlanDeletes returns the deletes of the partitions in which rows may pass where,
// and every data file that one of them applies to, whether or not its rows may pass.
// The tasks point to those same deletes, so one that no task has is dangling.
func PlanDeletes(ctx context.Context, files storage.Files, meta *metadata.Table, snap *metadata.Snapshot, where *filter.Bound) ([]*Delete, []Task, error) {
	s := source{files, meta}
	list, err := s.list(ctx, snap)
	if err != nil {
		return nil, nil, err
	}
	var manifests []*manifest.File
	for i := range list {
		if list[i].Deletes && list[i].LiveFiles() != 0 {
			manifests = append(manifests, &list[i])
		}
	}
	whole, part := newPlanner(s, nil), newPlanner(s, where)
	all, err := whole.readDeletes(ctx, manifests)
	if err != nil {
		return nil, nil, err
	}
	if _, err := part.pruneManifests(manifests, new(Plan)); err != nil {
		return nil, nil, err
	}
	var deletes []*Delete
	wanted, scopes := map[*Delete]bool{}, map[scope]*Delete{}
	for _, d := range all {
		if p := part.pruners[d.SpecID]; p.judgeTuples(p.inclusive, []partition.Tuple{d.Partition})[0] != filter.None {
			deletes, wanted[d], scopes[scope{d.SpecID, d.Partition.Key()}] = append(deletes, d), true, d
		}
	}
	if len(deletes) == 0 {
		return nil, nil, nil
	}
	if whole.deletes, err = whole.newDeleteIndex(all); err != nil {
		return nil, nil, err
	}
	plan, err := whole.plan(ctx, slices.DeleteFunc(slices.Clone(list), func(m manifest.File) bool { return m.Deletes || !s.mayReach(scopes, &m) }))
	if err != nil {
		return nil, nil, err
	}
	return deletes, slices.DeleteFunc(plan.Tasks, func(t Task) bool {
		return !slices.ContainsFunc(t.Deletes, func(d *Delete) bool { return wanted[d] })
	}), nil
}
