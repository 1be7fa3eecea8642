package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

const (
	// maxLosses is how often a file is read in vain before it is left for another run.
	maxLosses = 5
	// commitGrace is how long finished groups have to commit once the context has ended.
	commitGrace = 10 * time.Second
	// leastGroupBudget is the memory below which groups take turns.
	leastGroupBudget = 64 << 20
	// Groups of up to tinyGroupBytes do with less, which pays where storage is remote.
	tinyGroupBytes, tinyGroupBudget = 1 << 20, 16 << 20
)

// A compaction takes its plan a share at a time, and each share in rounds.
//
// A round looks at the head of the branch, rewrites the first few groups side by side,
// and commits those that still stand. A group that lost is simply found again, as are
// outputs that shrank enough to be merged once more, so a run ends where a new plan
// would be empty.
type compaction struct {
	CompactOptions
	table  *table.Table
	report CompactionReport

	inputs    map[uint64]compactionInput // by print
	written   map[string]bool            // its own files among them; true if their rows have changed spec
	elsewhere map[string]bool            // manifests that have none of them
	laterRows int64                      // of the shares to come

	mu       sync.Mutex
	progress table.Progress
}

// A rewrittenGroup has its new files, which are durable.
type rewrittenGroup struct {
	CompactionGroup
	batch   *storage.Batch
	outputs []manifest.DataFile
}

func (c *compaction) run(ctx context.Context, p *CompactionPlan) (abandoned error) {
	lasting, stop := parallel.Outlast(ctx, commitGrace)
	defer stop()
	for _, share := range p.shares {
		c.laterRows += share.rows
	}
	for _, share := range p.shares {
		c.laterRows -= share.rows
		c.enter(share, p.manifests)
		last, err := c.runShare(ctx, lasting)
		if err != nil {
			return err
		}
		abandoned = cmp.Or(abandoned, last.abandoned())
	}
	return abandoned
}

// runShare returns the view in which it found no more to do.
func (c *compaction) runShare(ctx, lasting context.Context) (*compactionView, error) {
	for {
		v, err := c.look(ctx)
		if err != nil {
			return nil, err
		}
		groups := v.groups()
		if len(groups) == 0 {
			spent, err := v.spentDeletes(ctx, func(string) bool { return false }, v.head)
			if err != nil || len(spent) == 0 {
				return v, err
			}
			return v, v.commit(lasting, nil)
		}
		c.progress.Total = c.progress.Done + c.laterRows
		for _, g := range groups {
			c.progress.Total += g.Rows
		}
		round := v.firstRound(groups)
		done, failure := v.rewriteAll(ctx, lasting, round)
		if errors.Is(failure, fs.ErrNotExist) && v.overtaken(ctx, round) {
			failure = nil // another commit replaced the file, and expiry removed it
		}
		if len(done) > 0 || failure == nil {
			if err := v.commit(lasting, done); err != nil {
				return nil, err
			}
		}
		if failure != nil {
			return nil, failure
		}
	}
}

// abandoned reports the files that lost too often.
func (v *compactionView) abandoned() error {
	for _, task := range v.tasks {
		if v.inputs[printOf(task.Path)].losses >= maxLosses {
			return fmt.Errorf("%w: other commits changed the group of %s each of the %d times that it was read", metadata.ErrConflict, task.Path, maxLosses)
		}
	}
	return nil
}

// firstRound returns the groups for one commit. Files move to the current spec before
// the partitions that they move to are packed.
func (v *compactionView) firstRound(groups []CompactionGroup) []CompactionGroup {
	var bytes int64
	files := 0
	for i, g := range groups {
		bytes, files = bytes+g.Bytes, files+g.Files
		if i > 0 && (bytes > min(v.groupBytes(), packGroupBytes) || files > maxGroupFiles || g.OldSpec != groups[0].OldSpec) {
			return groups[:i]
		}
	}
	return groups
}

// rewriteAll returns the groups that it finished, even after a failure. Their files
// are made under lasting.
func (v *compactionView) rewriteAll(ctx, lasting context.Context, groups []CompactionGroup) (done []rewrittenGroup, _ error) {
	budget := v.table.MemoryBudget()
	workers := v.workersFor(groups, budget)
	jobs, running := errgroup.WithContext(ctx)
	jobs.SetLimit(workers)
	results := make([]rewrittenGroup, len(groups))
	for i, g := range groups {
		jobs.Go(func() error {
			if err := running.Err(); err != nil {
				return err
			}
			batch := storage.NewBatch(lasting, v.files.Store)
			outputs, err := v.rewrite(running, batch, g, budget/int64(workers))
			if err != nil {
				batch.Discard()
				return err
			}
			results[i] = rewrittenGroup{g, batch, outputs}
			return nil
		})
	}
	failure := jobs.Wait()
	for _, r := range results {
		if r.batch == nil {
			continue
		}
		if err := r.batch.Wait(); err != nil {
			r.batch.Discard()
			failure = cmp.Or(failure, err)
		} else {
			done = append(done, r)
		}
	}
	return done, failure
}

// workersFor returns how many groups to rewrite at once. Small ones mostly wait for
// storage, so there are more of them than cores.
func (v *compactionView) workersFor(groups []CompactionGroup, budget int64) int {
	location, each := v.meta.DataLocation(), int64(leastGroupBudget)
	if storage.IsRemote(location) && !slices.ContainsFunc(groups, func(g CompactionGroup) bool { return g.Bytes > tinyGroupBytes }) {
		each = tinyGroupBudget
	}
	return max(min(len(groups), storage.InFlight(location, 4*runtime.GOMAXPROCS(0)), int(budget/each)), 1)
}

func (v *compactionView) rewrite(ctx context.Context, batch *storage.Batch, g CompactionGroup, budget int64) ([]manifest.DataFile, error) {
	order, err := v.zorderOf(ctx, g, budget)
	if err != nil {
		return nil, err
	}
	writer, err := rowio.NewWriter(ctx, batch, v.meta, rowio.WriteOptions{Budget: budget * 3 / 4, Rewrite: true, Name: v.newRunName(), Order: order})
	if err != nil {
		return nil, err
	}
	defer writer.Abort()
	var reported int64
	for b, err := range rowio.Read(ctx, v.files, v.meta, g.tasks, rowio.ReadOptions{
		Schema: v.meta.Schema(), Projection: rowio.RewriteSchema(v.meta), Budget: budget / 4,
		Progress: func(rows int64) {
			v.advance(rows - reported)
			reported = rows
		},
	}) {
		if err == nil {
			err = writer.Write(b)
		}
		if err != nil {
			return nil, err
		}
	}
	return writer.Close()
}

// zorderOf returns nil if no z-order is asked for.
func (v *compactionView) zorderOf(ctx context.Context, g CompactionGroup, budget int64) (rowio.KeyFunc, error) {
	if len(v.ZOrder) == 0 {
		return nil, nil
	}
	z, err := rowio.NewZOrder(v.meta, v.ZOrder)
	if err != nil {
		return nil, err
	}
	return z.Fit(ctx, v.files, g.tasks, budget)
}

func (c *compaction) advance(rows int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress.Done += rows
	c.table.ReportProgress(c.progress)
}
