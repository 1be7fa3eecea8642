package maintenance

import (
	"context"
	"fmt"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// A compactionInput is a file that a compaction may rewrite: one that its plan saw,
// or one that it wrote.
type compactionInput struct {
	due    bool // to be rewritten even alone
	losses int
}

// A compactionView is the head of the branch, as far as a compaction cares.
type compactionView struct {
	*compaction
	files  storage.Files
	meta   *metadata.Table
	head   *metadata.Snapshot
	where  *filter.Bound
	target int64 // the size of a full file

	reach *snapshot.Reach // of the deletes in the partitions that where does not rule out
	tasks []snapshot.Task // the inputs that are live
}

func (c *compaction) look(ctx context.Context) (*compactionView, error) {
	entry, err := c.table.Entry(ctx)
	if err != nil {
		return nil, err
	}
	meta := entry.Metadata
	switch ref, exists := meta.Refs[c.Branch]; {
	case !exists && c.Branch != metadata.Main:
		return nil, fmt.Errorf("%w: %q", table.ErrNoRef, c.Branch)
	case exists && ref.Type != metadata.Branch:
		return nil, fmt.Errorf("%q is a %s, not a branch", c.Branch, ref.Type)
	}
	if err := c.check(meta); err != nil {
		return nil, err
	}
	head, err := meta.Head(c.Branch)
	if err != nil {
		return nil, err
	}
	where, err := c.table.Bind(meta, c.Where)
	if err != nil {
		return nil, err
	}
	return c.lookAt(ctx, entry.Files, meta, head, where)
}

func (c *compaction) lookAt(ctx context.Context, files storage.Files, meta *metadata.Table, head *metadata.Snapshot, where *filter.Bound) (v *compactionView, err error) {
	v = &compactionView{compaction: c, files: files, meta: meta, head: head, where: where}
	if v.target, err = metadata.TargetFileSize.Get(meta.Properties); err != nil {
		return nil, err
	}
	if v.reach, err = snapshot.PlanDeletes(ctx, files, meta, head, v.where); err != nil {
		return nil, err
	}
	return v, v.findInputs(ctx)
}

// findInputs reads only the manifests that held some, and those that are new.
func (v *compactionView) findInputs(ctx context.Context) error {
	if len(v.inputs) == 0 {
		return nil
	}
	live, err := snapshot.NewStream(ctx, v.files, v.meta, v.head, nil)
	if err != nil {
		return err
	}
	live.Skip, live.Only = v.elsewhere, func(path string) bool {
		_, is := v.inputs[printOf(path)]
		return is
	}
	for part, err := range live.Parts(ctx) {
		if err != nil {
			return err
		}
		if v.tasks = append(v.tasks, part.Tasks...); len(part.Tasks) == 0 {
			v.elsewhere[part.Manifest.Path] = true
		}
	}
	snapshot.SortByAge(v.tasks)
	return nil
}

// spentDeletes returns the deletes that no file needs once some have been rewritten
// from the snapshot read.
func (v *compactionView) spentDeletes(ctx context.Context, leaving func(path string) bool, read *metadata.Snapshot) ([]manifest.DataFile, error) {
	needed := map[*snapshot.Delete]bool{}
	for task, err := range v.reach.Tasks(ctx) {
		if err != nil {
			return nil, err
		}
		gone := leaving(task.Path)
		_, ours := v.written[task.Path]
		for _, d := range task.Deletes {
			switch {
			case gone && d.SequenceNumber <= read.SequenceNumber:
			case ours && d.SequenceNumber == task.SequenceNumber: // positions from before the file was written
			default:
				needed[d] = true
			}
		}
	}
	var spent []manifest.DataFile
	for _, d := range v.reach.Deletes {
		if !needed[d] {
			spent = append(spent, d.File())
		}
	}
	return spent, nil
}
