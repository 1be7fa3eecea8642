package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// PlanScan finds the data files of snap in which rows may pass where, each with
// its deletes. A nil snapshot has no files, and a nil filter passes every row.
//
// A matching file that is not Parquet, or has such deletes, is refused with an
// error that wraps [errors.ErrUnsupported].
func PlanScan(ctx context.Context, files storage.Files, meta *metadata.Table, snap *metadata.Snapshot, where *filter.Bound) (*Plan, error) {
	p := newPlanner(source{files, meta}, where)
	list, err := p.list(ctx, snap)
	if err != nil {
		return nil, err
	}
	return p.plan(ctx, list)
}

// plan plans a scan of some manifests, which are given newest first.
func (p *planner) plan(ctx context.Context, list []manifest.File) (*Plan, error) {
	plan := &Plan{}
	var live, deletes []*manifest.File
	for i := range slices.Backward(list) {
		switch m := &list[i]; {
		case m.LiveFiles() == 0:
		case m.Deletes:
			deletes = append(deletes, m)
		default:
			live = append(live, m)
			plan.Manifests++
			plan.Files += int(m.LiveFiles())
		}
	}
	kept, err := p.pruneManifests(live, plan)
	if err != nil {
		return nil, err
	}
	if len(kept) > 0 && len(deletes) > 0 {
		if err := p.indexDeletes(ctx, deletes); err != nil {
			return nil, err
		}
	}
	parts := make([]Plan, len(kept))
	if err := forEach(ctx, kept, func(ctx context.Context, i int) error { return p.planManifest(ctx, kept[i], &parts[i]) }); err != nil {
		return nil, err
	}
	plan.gather(parts)
	if p.deletes != nil {
		plan.DeleteFiles = countDeletes(plan.Tasks)
	}
	return plan, nil
}

// gather joins the plans of single manifests, which are given oldest first.
func (p *Plan) gather(parts []Plan) {
	for _, part := range parts {
		p.FilesSkippedByPartition += part.FilesSkippedByPartition
		p.FilesSkippedByMetrics += part.FilesSkippedByMetrics
	}
	p.Tasks = slices.Grow(p.Tasks, p.Files-p.FilesSkippedByManifest-p.FilesSkippedByPartition-p.FilesSkippedByMetrics)
	for _, part := range parts {
		p.Tasks = append(p.Tasks, part.Tasks...)
	}
	// Merges, here and in other engines, move entries between manifests.
	byAge := func(a, b Task) int { return cmp.Compare(a.SequenceNumber, b.SequenceNumber) }
	if !slices.IsSortedFunc(p.Tasks, byAge) {
		slices.SortStableFunc(p.Tasks, byAge)
	}
}

type planner struct {
	source
	where     *filter.Bound
	fieldIDs  []int           // the filter's columns, and then the other keys of equality deletes
	pruners   map[int]*pruner // by spec ID
	deletes   *deleteIndex    // nil if there are none
	cacheRoom atomic.Int64
	cores     *semaphore.Weighted
}

func newPlanner(s source, where *filter.Bound) *planner {
	p := &planner{source: s, where: where, fieldIDs: where.FieldIDs(), pruners: map[int]*pruner{}}
	p.cores = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))
	// A table that overflowed the cache would evict each manifest just before the
	// next plan wants it, and everything else as well.
	p.cacheRoom.Store(s.files.Cache.Size() / 2)
	return p
}

// pruneManifests returns the manifests that their partition summaries do not rule out.
func (p *planner) pruneManifests(manifests []*manifest.File, plan *Plan) ([]*manifest.File, error) {
	var kept []*manifest.File
	for len(manifests) > 0 {
		specID := manifests[0].SpecID
		if p.pruners[specID] == nil {
			spec, types, err := p.spec(specID)
			if err != nil {
				return nil, fmt.Errorf("manifest %s: %w", manifests[0].Path, err)
			}
			p.pruners[specID] = newPruner(p.where, p.fieldIDs, spec, types)
		}
		n := 1
		for n < len(manifests) && manifests[n].SpecID == specID {
			n++
		}
		for i, verdict := range p.pruners[specID].judgeManifests(manifests[:n]) {
			if verdict == filter.None {
				plan.ManifestsSkipped++
				plan.FilesSkippedByManifest += int(manifests[i].LiveFiles())
			} else {
				kept = append(kept, manifests[i])
			}
		}
		manifests = manifests[n:]
	}
	return kept, nil
}

func (p *planner) planManifest(ctx context.Context, m *manifest.File, part *Plan) error {
	pruner := p.pruners[m.SpecID]
	columns, err := p.columns(ctx, m, pruner)
	if err != nil {
		return err
	}
	for i := range columns.Chunks {
		if err := pruner.addTasks(part, columns, i, p.deletes); err != nil {
			return err
		}
	}
	return nil
}

// columns returns a manifest's files with the metrics that the filter needs. The
// files and each column's metrics are cached apart, so filters share them.
func (p *planner) columns(ctx context.Context, m *manifest.File, pruner *pruner) (*manifest.Columns, error) {
	cache := p.files.Cache
	// Decoding depends on more than the bytes: on what is inherited, and on the current types.
	filesKey := fmt.Sprintf("%s\x00files %d %d", m.Path, m.SequenceNumber, pruner.kinds)
	if m.FirstRowID != nil {
		filesKey = fmt.Sprint(filesKey, *m.FirstRowID)
	}
	rangesKey := func(i int) string { return fmt.Sprint(m.Path, "\x00ranges ", p.fieldIDs[i]) }

	columns := &manifest.Columns{Ranges: make([][]manifest.Ranges, len(p.fieldIDs))}
	var cached bool
	columns.Chunks, cached = storage.Peek[[]manifest.Chunk](cache, filesKey)
	for i := 0; i < len(p.fieldIDs) && cached; i++ {
		columns.Ranges[i], cached = storage.Peek[[]manifest.Ranges](cache, rangesKey(i))
	}
	if !cached {
		r, err := p.open(ctx, m)
		if err != nil {
			return nil, err
		}
		if columns, err = r.Columns(ctx, p.wanted(), p.cores); err != nil {
			return nil, err
		}
	}

	bytes := footprint(columns.Chunks, (*manifest.Chunk).Footprint)
	for _, ranges := range columns.Ranges {
		bytes += footprint(ranges, (*manifest.Ranges).Footprint)
	}
	if p.cacheRoom.Add(-bytes) >= 0 && !cached {
		cache.Put(filesKey, columns.Chunks, footprint(columns.Chunks, (*manifest.Chunk).Footprint))
		for i, ranges := range columns.Ranges {
			cache.Put(rangesKey(i), ranges, footprint(ranges, (*manifest.Ranges).Footprint))
		}
	}
	return columns, nil
}

// wanted returns the columns whose metrics are needed. One that has since been dropped has no kind.
func (p *planner) wanted() []manifest.Column {
	wanted := make([]manifest.Column, len(p.fieldIDs))
	for i, id := range p.fieldIDs {
		column, _ := schema.FindID(p.meta.Schema(), id)
		wanted[i] = manifest.Column{ID: id, Kind: schema.KindOf(column.Type)}
	}
	return wanted
}

func footprint[T any](items []T, of func(*T) int64) (bytes int64) {
	for i := range items {
		bytes += of(&items[i])
	}
	return bytes
}
