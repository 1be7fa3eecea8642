package snapshot

import (
	"context"
	"fmt"
	"math"
	"runtime"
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
	s, err := NewStream(ctx, files, meta, snap, where)
	if err != nil {
		return nil, err
	}
	return s.Plan(ctx)
}

// Plan returns all the tasks at once.
func (s *Stream) Plan(ctx context.Context) (*Plan, error) {
	plan := &Plan{}
	for all, err := range s.Shares(ctx, math.MaxInt, math.MaxInt) {
		if err != nil {
			return nil, err
		}
		plan.Tasks = all
	}
	plan.Pruning = s.Pruning
	return plan, nil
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

// expect has a pass over all the files of some manifests leave the cache alone, if they
// could never fit. It is filtered plans that are asked again and again, and gain from a part.
func (p *planner) expect(manifests []*manifest.File) {
	const leastPerFile = 100
	var files int64
	for _, m := range manifests {
		files += m.LiveFiles()
	}
	if len(p.where.FieldIDs()) == 0 && files*leastPerFile > p.files.Cache.Size()/2 {
		p.cacheRoom.Store(0)
	}
}

// pruneManifests returns the manifests that their partition summaries do not rule out.
func (p *planner) pruneManifests(manifests []*manifest.File, counts *Pruning) ([]*manifest.File, error) {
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
				counts.ManifestsSkipped++
				counts.FilesSkippedByManifest += int(manifests[i].LiveFiles())
			} else {
				kept = append(kept, manifests[i])
			}
		}
		manifests = manifests[n:]
	}
	return kept, nil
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
