package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

// ErrShrinksPartition refuses an overwrite by [InputPartitions] that would remove
// more than twice the rows that it brings to a partition. See [Force].
var ErrShrinksPartition = errors.New("that is more than twice as many; is it a stray row?")

// InputPartitions is the scope of the partitions that the input has rows in.
//
// So that one late row does not wipe a day, it fails with [ErrShrinksPartition]
// where a partition would lose too much. It fails with a [*ZoneError] if the
// handle's time zone has other days than the partitions, which are in UTC.
func InputPartitions() Scope { return inputPartitions{} }

// Force lets an overwrite by [InputPartitions] remove any number of rows,
// [Table.UpsertChanges] start again if its position is lost, and [Table.AddFiles] take
// a file despite [ErrMaybeAdded].
func Force() WriteOption { return func(w *writeSettings) { w.force = true } }

type inputPartitions struct{}

func (inputPartitions) overwrite(ctx context.Context, tx *Tx, rows Source) error {
	op := &editOp{name: editOverwrite, properties: metadata.DeleteProperties}
	op.bind = func(v view) (editor, error) {
		p, err := partitionsOf(v, op.input)
		return editor{
			where: p.where, byPartitions: true,
			work: func(e *edit, tasks []snapshot.Task) error { return p.clear(e, tasks, tx.settings.force) },
			matters: func(v view, tasks []snapshot.Task) (bool, error) {
				found, err := p.find(v, tasks)
				return len(found.lost) > 0, err
			},
		}, err
	}
	return tx.replace(ctx, op, func(v view) (*appendOp, error) {
		days := newLocalPeriods(v)
		if days == nil {
			return tx.writeInput(ctx, v.meta, rows)
		}
		input, err := tx.writeInput(ctx, v.meta, inspected(rows, days.add))
		if err != nil {
			return nil, err
		}
		return input, days.check()
	})
}

// partitions are some of those of the current spec.
type partitions struct {
	tuples  map[string]partition.Tuple // by key
	brought map[string]int64
	where   *filter.Bound // passes all their rows, and maybe others
}

func partitionsOf(v view, input *appendOp) (partitions, error) {
	p := partitions{tuples: map[string]partition.Tuple{}, brought: map[string]int64{}, where: filter.AnyOf()}
	if input == nil {
		return p, nil
	}
	// Keys are bytes, which differ once a source column is widened.
	if input.files[0].SpecID != v.meta.Spec().ID() || input.schema.ID != v.meta.Schema().ID {
		return p, fmt.Errorf("%w: the table's schema or partitioning changed meanwhile", catalog.ErrConflict)
	}
	for _, f := range input.files {
		key := f.Partition.Key()
		p.tuples[key] = f.Partition
		p.brought[key] += f.Records
	}
	p.where = filter.Covering(v.meta.Spec(), v.meta.Schema(), slices.Collect(maps.Values(p.tuples)))
	return p, nil
}

// partitionRows are the rows that lie in some partitions.
type partitionRows struct {
	whole  []snapshot.Task
	partly *removal // files of another spec can straddle partitions
	lost   map[string]int64
}

func (p partitions) find(v view, tasks []snapshot.Task) (found partitionRows, err error) {
	found.lost = map[string]int64{}
	var others []snapshot.Task
	for _, task := range tasks {
		if task.SpecID != v.meta.Spec().ID() {
			others = append(others, task)
		} else if key := task.Partition.Key(); p.brought[key] > 0 {
			live, err := v.liveRows(task)
			if err != nil {
				return found, err
			}
			found.whole, found.lost[key] = append(found.whole, task), found.lost[key]+live
		}
	}
	found.partly = newRemoval(others)
	sources := sourceColumns(v.meta)
	splitter, err := partition.NewSplitter(v.meta.Spec(), sources)
	if err != nil {
		return found, err
	}
	for rows, err := range v.locate(others, rowio.ReadOptions{Filter: p.where, Projection: sources}) {
		if err != nil {
			return found, err
		}
		groups, err := splitter.Split(rows.Batch)
		if err != nil {
			return found, err
		}
		for _, g := range groups {
			if key := g.Tuple.Key(); p.brought[key] > 0 {
				positions := pick(rows.Positions, g.Rows)
				found.partly.add(rows.Task, positions...)
				found.lost[key] += int64(len(positions))
			}
		}
	}
	return found, nil
}

// pick returns the given elements of all, or all for nil.
func pick[T any](all []T, indexes []int32) []T {
	if indexes == nil {
		return all
	}
	picked := make([]T, len(indexes))
	for i, index := range indexes {
		picked[i] = all[index]
	}
	return picked
}

// sourceColumns returns the columns that the current spec reads.
func sourceColumns(meta *metadata.Table) *schema.Schema {
	var ids []int
	for _, f := range meta.Spec().Fields() {
		ids = append(ids, f.SourceID())
	}
	return schema.SelectIDs(meta.Schema(), ids...)
}

func (p partitions) clear(e *edit, tasks []snapshot.Task, force bool) error {
	found, err := p.find(e.view, tasks)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(found.lost)) {
		lost := found.lost[key]
		if e.counts.DeletedRows += lost; lost > 2*p.brought[key] && !force {
			return fmt.Errorf("partition %s would lose %d rows and gain %d: %w",
				describePartition(e.meta, p.tuples[key]), lost, p.brought[key], ErrShrinksPartition)
		}
	}
	e.drop(found.whole...)
	return e.remove(found.partly)
}

func describePartition(meta *metadata.Table, tuple partition.Tuple) string {
	var parts []string
	for i, f := range meta.Spec().Fields() {
		source, _ := schema.FindID(meta.Schema(), f.SourceID())
		parts = append(parts, f.Name+"="+partition.FormatValue(f.Transform, source.Type, tuple[i]))
	}
	return "(" + strings.Join(parts, ", ") + ")"
}
