package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// A Diff is the data files in which two snapshots differ, oldest rows first.
type Diff struct {
	// Removed are in the first snapshot alone and Added in the second, each with
	// the deletes that it has there.
	Removed, Added []Task
	// Before and After pair up the files that both have, but with other deletes.
	Before, After []Task
}

// Add appends the files of a later diff.
func (d *Diff) Add(later Diff) {
	d.Removed, d.Added = append(d.Removed, later.Removed...), append(d.Added, later.Added...)
	d.Before, d.After = append(d.Before, later.Before...), append(d.After, later.After...)
}

// PlanDiff compares the files of any two snapshots in which rows may pass where.
// Either may be nil. It reads a data manifest that they share only if their deletes
// differ in a partition that it may hold.
func PlanDiff(ctx context.Context, files storage.Files, meta *metadata.Table, from, to *metadata.Snapshot, where *filter.Bound) (Diff, error) {
	s := source{files, meta}
	before, err := s.list(ctx, from)
	if err != nil {
		return Diff{}, err
	}
	after, err := s.list(ctx, to)
	if err != nil {
		return Diff{}, err
	}
	// Counting keeps the comparison right even if a list names a manifest twice.
	balance := map[string]int{}
	for i := range before {
		balance[before[i].Path]--
	}
	for i := range after {
		balance[after[i].Path]++
	}
	shared := func(m manifest.File) bool { return balance[m.Path] == 0 }
	changed, err := newPlanner(s, where).changedDeletes(ctx, slices.DeleteFunc(slices.Clone(before), shared), slices.DeleteFunc(slices.Clone(after), shared))
	if err != nil {
		return Diff{}, err
	}
	var tasks [2][]Task
	for i, list := range [][]manifest.File{before, after} {
		differing := Stream{planner: newPlanner(s, where), list: slices.DeleteFunc(slices.Clone(list), func(m manifest.File) bool {
			return shared(m) && !m.Deletes && !s.mayReach(changed, &m)
		})}
		plan, err := differing.Plan(ctx)
		if err != nil {
			return Diff{}, err
		}
		tasks[i] = plan.Tasks
	}
	return diffTasks(tasks[0], tasks[1]), nil
}

// changedDeletes returns a delete for each partition in which those of two lists differ.
func (p *planner) changedDeletes(ctx context.Context, before, after []manifest.File) (map[scope]*Delete, error) {
	var all []*Delete
	balance := map[string]int{}
	for sign, list := range map[int][]manifest.File{-1: before, 1: after} {
		deletes, err := p.readDeletes(ctx, deleteManifests(list))
		if err != nil {
			return nil, err
		}
		for _, d := range deletes {
			balance[d.identity()] += sign
		}
		all = append(all, deletes...)
	}
	changed := map[scope]*Delete{}
	for _, d := range all {
		if balance[d.identity()] != 0 {
			changed[scope{d.SpecID, d.Partition.Key()}] = d
		}
	}
	return changed, nil
}

// identity includes the age, which decides the files that a delete reaches.
func (d *Delete) identity() string {
	return fmt.Sprint(d.Path, "@", d.ContentOffset, "#", d.SequenceNumber)
}

// mayReach reports whether deletes in some partitions may apply to a manifest's files.
func (s source) mayReach(deletes map[scope]*Delete, m *manifest.File) bool {
	for _, d := range deletes {
		spec, types, err := s.spec(d.SpecID)
		// Planning reports an error, if it matters.
		if err != nil || spec.IsUnpartitioned() || d.SpecID == m.SpecID && m.MayHold(d.Partition, types) {
			return true
		}
	}
	return false
}

func diffTasks(before, after []Task) (d Diff) {
	// The partition is part of a file's rows, since it can stand in for columns.
	type file struct {
		path string
		in   scope
	}
	fileOf := func(t Task) file { return file{t.Path, scope{t.SpecID, t.Partition.Key()}} }
	unpaired, paired := make(map[file][]int, len(before)), make([]bool, len(before))
	for i, t := range before {
		f := fileOf(t)
		unpaired[f] = append(unpaired[f], i)
	}
	for _, t := range after {
		f := fileOf(t)
		same := unpaired[f]
		if len(same) == 0 {
			d.Added = append(d.Added, t)
			continue
		}
		unpaired[f], paired[same[0]] = same[1:], true
		if was := before[same[0]]; !SameDeletes(was.Deletes, t.Deletes) {
			d.Before, d.After = append(d.Before, was), append(d.After, t)
		}
	}
	for i, t := range before {
		if !paired[i] {
			d.Removed = append(d.Removed, t)
		}
	}
	return d
}

// SameDeletes reports whether two lists have the same delete files, in any order.
func SameDeletes(a, b []*Delete) bool {
	compare := func(x, y *Delete) int {
		return cmp.Or(strings.Compare(x.Path, y.Path), cmp.Compare(x.ContentOffset, y.ContentOffset))
	}
	sorted := func(deletes []*Delete) []*Delete { return slices.SortedFunc(slices.Values(deletes), compare) }
	return len(a) == len(b) && slices.CompareFunc(sorted(a), sorted(b), compare) == 0
}
