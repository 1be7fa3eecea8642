package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/table"
)

// CompactOptions say what to compact, and how. The zero value packs the small files of
// main, applies every delete, and moves files to the current partition spec.
type CompactOptions struct {
	// Where limits the work to the files that may hold its rows. They are rewritten whole.
	Where table.Condition
	// Branch is main if it is empty.
	Branch string

	// Sort orders each partition's rows across its files by the table's sort order.
	Sort bool
	// ZOrder orders them so that each of these columns prunes files.
	ZOrder []string

	// Full merges files of any sizes. Otherwise a file joins smaller ones only if it is
	// tiny or they add up to half its size, so frequent runs rewrite a row only a few times.
	Full bool
	// MinFiles is the fewest small files that are worth merging; 2 by default.
	MinFiles int
	// SmallerThan, if it is set, keeps the work light: it leaves alone the files of this
	// size or more, those of earlier specs, and those that have been z-ordered.
	SmallerThan int64
	// DeletedShare leaves a file's deletes alone until they may remove this share of its
	// rows, from 0 to 1, or are spread over many delete files.
	DeletedShare float64
	// Force rewrites every file that may hold rows of Where, deleted ones too, and as
	// many others as it takes to drop each delete file that may hold their values.
	Force bool

	// GroupBytes bounds the input of one group and so of one commit, which is what an
	// interruption can lose. By default it is 1 GiB, or 16 GiB for Sort and ZOrder, and
	// at least two files of the target size.
	GroupBytes int64
}

func (o CompactOptions) ordered() bool { return o.Sort || len(o.ZOrder) > 0 }

func (o CompactOptions) check(meta *metadata.Table) error {
	switch {
	case o.Sort && len(o.ZOrder) > 0:
		return errors.New("sort by the table's order or by a z-order, not by both")
	case o.MinFiles < 0 || o.GroupBytes < 0:
		return errors.New("the least number of files and the size of a group cannot be negative")
	case !(o.DeletedShare >= 0 && o.DeletedShare <= 1):
		return fmt.Errorf("the share of deleted rows is %v, and must be from 0 to 1", o.DeletedShare)
	case o.Sort && len(meta.SortOrder().Fields) == 0:
		return ErrNoSortOrder
	case len(o.ZOrder) > 0:
		if _, err := rowio.NewZOrder(meta, o.ZOrder); err != nil {
			return err
		}
	case o.Sort:
		if _, err := partition.NewKeyer(meta.Spec(), meta.SortOrder(), meta.Schema()); err != nil {
			return fmt.Errorf("its sort order cannot be followed: %w", err)
		}
	}
	return snapshot.CheckWritable(meta)
}

// ErrNoSortOrder refuses to sort a table that has no order.
var ErrNoSortOrder = errors.New("it has no sort order")

// A CompactionPlan is the files that a compaction would rewrite.
type CompactionPlan struct {
	Groups []CompactionGroup
	// Files and Bytes add up the groups.
	Files int
	Bytes int64
	// DeleteFiles counts the delete files and vectors that would be dropped.
	DeleteFiles int

	table     *table.Table
	options   CompactOptions
	shares    []compactionShare
	manifests []string // of data, as they were planned
}

// A CompactionGroup is files that are rewritten together, and committed all or none.
type CompactionGroup struct {
	// Partition is spelled as its folder is. It is empty without partitions, and for
	// files of earlier specs.
	Partition string
	// OldSpec tells that the files move to the current partition spec.
	OldSpec bool
	Files   int
	Bytes   int64
	Rows    int64 // deleted ones too

	tasks []snapshot.Task // of a group that is being run
}

// Empty reports whether there is nothing to do.
func (p *CompactionPlan) Empty() bool { return p.Files+p.DeleteFiles == 0 }

// A CompactionReport counts what a compaction committed.
type CompactionReport struct {
	// SnapshotID is that of the last of the commits, or 0.
	SnapshotID      int64
	Commits, Groups int
	// Redone counts the times that a group lost to another commit.
	Redone int

	RemovedFiles, AddedFiles int
	RemovedBytes, AddedBytes int64
	RemovedDeleteFiles       int
	// Rows is how many were written.
	Rows int64
}

// PlanCompaction finds the files of a table that are worth rewriting.
func PlanCompaction(ctx context.Context, t *table.Table, o CompactOptions) (*CompactionPlan, error) {
	o.Branch = cmp.Or(o.Branch, metadata.Main)
	p := &CompactionPlan{table: t, options: o}
	if err := p.fill(ctx); err != nil {
		return nil, fmt.Errorf("compact %s: %w", t.Name(), err)
	}
	return p, nil
}

// Run rewrites the planned files that are still in the table, and commits a few groups
// at a time. Files that were added since the plan are left alone.
//
// The report counts what was committed even if there is an error, and a new plan goes
// on from there. If ctx ends, the groups that were finished are still committed. The
// error wraps [metadata.ErrConflict] if some files kept changing while it read them.
func (p *CompactionPlan) Run(ctx context.Context) (CompactionReport, error) {
	c := &compaction{CompactOptions: p.options, table: p.table, written: map[string]bool{}}
	if p.Empty() {
		return c.report, nil
	}
	if err := c.run(ctx, p); err != nil {
		return c.report, fmt.Errorf("compact %s: %w", p.table.Name(), err)
	}
	return c.report, nil
}
