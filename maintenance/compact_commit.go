package maintenance

import (
	"context"
	"errors"
	"slices"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

// commit commits those of the groups read from v that still stand, with the deletes that
// nothing needs any more, and removes the files of the others.
func (v *compactionView) commit(ctx context.Context, groups []rewrittenGroup) error {
	var standing []bool
	var change snapshot.Change
	commit, err := v.table.Rewrite(ctx, v.Branch, func(ctx context.Context, meta *metadata.Table, head *metadata.Snapshot) (_ snapshot.Change, err error) {
		now := v
		if meta != v.meta {
			// Files that change spec may land in partitions that the condition rules out,
			// and it is bound to the schema as it was.
			where := v.where
			if len(groups) > 0 && groups[0].OldSpec || !schema.Same(meta.Schema(), v.meta.Schema()) {
				where = nil
			}
			if now, err = v.lookAt(ctx, v.files, meta, head, where); err != nil {
				return snapshot.Change{}, err
			}
		}
		standing = v.standing(now, groups)
		change, err = v.changeTo(ctx, now, groups, standing)
		return change, err
	})
	if errors.Is(err, catalog.ErrUnknown) {
		return err
	}
	if err == nil && commit.SnapshotID == 0 && len(change.Removed) > 0 {
		err = errors.New("the handle makes only dry runs; the plan says what would be done")
	}
	for i, g := range groups {
		switch {
		case err != nil:
			g.batch.Discard()
		case standing[i]:
			v.countCommitted(g)
		default:
			g.batch.Discard()
			v.countLost(ctx, g.CompactionGroup)
		}
	}
	if err != nil || commit.SnapshotID == 0 {
		return err
	}
	v.report.SnapshotID = commit.SnapshotID
	v.report.Commits++
	for i := range change.Removed {
		if change.Removed[i].Content != manifest.Data {
			v.report.RemovedDeleteFiles++
		}
	}
	return nil
}

func (c *compaction) countCommitted(g rewrittenGroup) {
	r := &c.report
	r.Groups, r.RemovedFiles, r.RemovedBytes = r.Groups+1, r.RemovedFiles+g.Files, r.RemovedBytes+g.Bytes
	moved := false
	for _, task := range g.tasks {
		moved = moved || c.written[task.Path]
		delete(c.inputs, printOf(task.Path))
		delete(c.written, task.Path)
	}
	for _, f := range g.outputs {
		r.AddedFiles, r.AddedBytes, r.Rows = r.AddedFiles+1, r.AddedBytes+f.Size, r.Rows+f.Records
		c.inputs[printOf(f.Path)], c.written[f.Path] = compactionInput{}, g.OldSpec || moved
	}
}

func (c *compaction) countLost(ctx context.Context, g CompactionGroup) {
	c.report.Redone++
	c.table.Logger().InfoContext(ctx, "compaction lost a group to another commit", "table", c.table.Name(), "partition", g.Partition, "files", g.Files)
	for _, task := range g.tasks {
		in := c.inputs[printOf(task.Path)]
		in.losses++
		c.inputs[printOf(task.Path)] = in
	}
}

// overtaken reports whether some of the groups that could not be read have lost anyway.
func (v *compactionView) overtaken(ctx context.Context, groups []CompactionGroup) bool {
	now, err := v.look(ctx)
	if err != nil {
		return false
	}
	unwritten := make([]rewrittenGroup, len(groups))
	for i, g := range groups {
		unwritten[i].CompactionGroup = g
	}
	return slices.Contains(v.standing(now, unwritten), false)
}

// standing tells which groups still stand at a later head. It compares files, and needs no history.
func (v *compactionView) standing(now *compactionView, groups []rewrittenGroup) (standing []bool) {
	live := make(map[string]*snapshot.Task, len(now.tasks))
	for i := range now.tasks {
		live[now.tasks[i].Path] = &now.tasks[i]
	}
	sameLayout := v.meta.FormatVersion == now.meta.FormatVersion && schema.Same(v.meta.Schema(), now.meta.Schema())
	for _, g := range groups {
		standing = append(standing, now == v || sameLayout && !v.newlyReached(now, g) && !slices.ContainsFunc(g.tasks, func(was snapshot.Task) bool {
			return !v.sameRows(was, live[was.Path], g.OldSpec)
		}))
	}
	return standing
}

// changeTo states the groups that stand against a later head.
func (v *compactionView) changeTo(ctx context.Context, now *compactionView, groups []rewrittenGroup, standing []bool) (snapshot.Change, error) {
	change, leaving := snapshot.Change{Rewrites: v.head, Elsewhere: v.elsewhere}, map[string]bool{}
	for i, g := range groups {
		if !standing[i] {
			continue
		}
		change.Added = append(change.Added, g.outputs...)
		for _, task := range g.tasks {
			change.Removed, leaving[task.Path] = append(change.Removed, task.File()), true
		}
	}
	spent, err := now.spentDeletes(ctx, func(path string) bool { return leaving[path] }, v.head)
	change.Removed = append(change.Removed, spent...)
	return change, err
}

// sameRows reports whether an input is live, and has lost or regained no rows but to
// deletes that will reach the outputs too.
func (v *compactionView) sameRows(was snapshot.Task, is *snapshot.Task, changesSpec bool) bool {
	// The first commit after an upgrade gives rows their IDs.
	if is == nil || is.SequenceNumber != was.SequenceNumber || (is.FirstRowID == nil) != (was.FirstRowID == nil) {
		return false
	}
	return snapshot.SameDeletes(was.Deletes, slices.DeleteFunc(slices.Clone(is.Deletes), func(d *snapshot.Delete) bool {
		return v.isNewEquality(d) && v.wroteKeysOf(d) && (!changesSpec || v.isGlobal(d))
	}))
}

// newlyReached reports whether a group would move rows into the partition of a new
// equality delete, which does not reach them where they are.
func (v *compactionView) newlyReached(now *compactionView, g rewrittenGroup) bool {
	return g.OldSpec && slices.ContainsFunc(now.reach.Deletes, func(d *snapshot.Delete) bool {
		return v.isNewEquality(d) && !v.isGlobal(d) && slices.ContainsFunc(g.outputs, func(f manifest.DataFile) bool {
			return f.SpecID == d.SpecID && f.Partition.Key() == d.Partition.Key()
		})
	})
}

func (v *compactionView) isNewEquality(d *snapshot.Delete) bool {
	return d.Content == manifest.EqualityDeletes && d.SequenceNumber > v.head.SequenceNumber
}

func (v *compactionView) isGlobal(d *snapshot.Delete) bool {
	spec, err := v.meta.SpecByID(d.SpecID)
	return err == nil && spec.IsUnpartitioned()
}

// wroteKeysOf is false for a key that has been dropped, which the outputs lack.
func (v *compactionView) wroteKeysOf(d *snapshot.Delete) bool {
	return !slices.ContainsFunc(d.EqualityIDs, func(id int) bool {
		_, found := schema.FindID(v.meta.Schema(), id)
		return !found
	})
}
