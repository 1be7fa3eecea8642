package maintenance

import (
	"context"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// manyDeletes delete files slow a data file's reads, however few rows they remove.
const manyDeletes = 32

// A compactionInput is a file that a compaction may rewrite: one that its plan saw,
// or one that it wrote.
type compactionInput struct {
	due     bool // to be rewritten even alone
	written bool // by this compaction
	losses  int
}

// A compactionView is the head of the branch, as far as a compaction cares.
type compactionView struct {
	*compaction
	files  storage.Files
	meta   *metadata.Table
	head   *metadata.Snapshot
	where  *filter.Bound
	target int64 // the size of a full file

	tasks   []snapshot.Task    // the files that where does not rule out
	deletes []*snapshot.Delete // of the partitions that it does not rule out
	reached []snapshot.Task    // the files that those deletes apply to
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
	plan, err := snapshot.PlanScan(ctx, files, meta, head, v.where)
	if err != nil {
		return nil, err
	}
	if v.deletes, v.reached, err = snapshot.PlanDeletes(ctx, files, meta, head, v.where); err != nil {
		return nil, err
	}
	if v.tasks = plan.Tasks; c.Force {
		v.addSharers()
	}
	return v, nil
}

// addSharers adds the files that would keep a delete file of many files in the table.
func (v *compactionView) addSharers() {
	have := make(map[string]bool, len(v.tasks))
	for _, task := range v.tasks {
		have[task.Path] = true
	}
	for _, task := range v.reached {
		if !have[task.Path] && slices.ContainsFunc(task.Deletes, func(d *snapshot.Delete) bool { return d.ReferencedDataFile == "" }) {
			v.tasks = append(v.tasks, task)
		}
	}
}

// judgeInputs decides once which files are due, so that the deletes that arrive
// during a run cannot keep it going.
func (v *compactionView) judgeInputs(ctx context.Context) (map[string]compactionInput, error) {
	sorted := map[string]bool{}
	if v.Sort {
		for e, err := range snapshot.LiveEntries(ctx, v.files, v.meta, v.head, v.where) {
			if err != nil {
				return nil, err
			}
			sorted[e.File.Path] = e.File.SortOrderID == v.meta.SortOrder().ID
		}
	}
	inputs, burdened, zorder := make(map[string]compactionInput, len(v.tasks)), v.burdened(), v.zorderMark()
	for _, task := range v.tasks {
		name := parseRunName(task.Path)
		if v.SmallerThan > 0 && (task.Size >= v.SmallerThan || task.SpecID != v.meta.Spec().ID() || name.zorder != "") {
			continue
		}
		unordered := v.Sort && !sorted[task.Path] || zorder != "" && name.zorder != zorder
		oversized := task.Size/2 > v.target && task.Records > 1 && name.target != v.target
		inputs[task.Path] = compactionInput{due: v.Force || burdened[task.Path] || unordered || oversized}
	}
	return inputs, nil
}

// burdened returns the files whose deletes are worth applying. A delete file of many
// data files is taken to hit their rows evenly.
func (v *compactionView) burdened() map[string]bool {
	rows := map[*snapshot.Delete]int64{}
	for _, task := range v.reached {
		for _, d := range task.Deletes {
			rows[d] += task.Records
		}
	}
	burdened := map[string]bool{}
	for _, task := range v.reached {
		var share float64
		for _, d := range task.Deletes {
			share += float64(d.Records) / float64(max(rows[d], 1))
		}
		burdened[task.Path] = share >= v.DeletedShare || len(task.Deletes) >= manyDeletes
	}
	return burdened
}

// spentDeletes returns the deletes that no file needs once some have been rewritten
// from the snapshot read.
func (v *compactionView) spentDeletes(leaving map[string]bool, read *metadata.Snapshot) []manifest.DataFile {
	needed := map[*snapshot.Delete]bool{}
	for _, task := range v.reached {
		gone, ours := leaving[task.Path], v.inputs[task.Path].written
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
	for _, d := range v.deletes {
		if !needed[d] {
			spent = append(spent, d.File())
		}
	}
	return spent
}
