package snapshot

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// A Stream plans a scan as it is read. It holds the list of delete files and a few
// manifests, however many data files there are. It can be read again, but not by two
// goroutines at once.
type Stream struct {
	// Pruning counts what the latest reading has met. It is complete once Ended is set.
	Pruning
	Ended bool
	// Rows bounds the rows of all the tasks, deleted ones too. It is exact once Ended is set.
	Rows int64

	// Only, if set, leaves out the data files that it does not pass, even those that would
	// be refused. It is called from many goroutines.
	Only func(path string) bool
	// Skip has the paths of data manifests that are known to be of no interest.
	Skip map[string]bool

	planner *planner
	list    []manifest.File
}

// A Part is the tasks that one manifest gives.
type Part struct {
	Manifest *manifest.File
	Tasks    []Task
}

// NewStream is [PlanScan] for a caller that does not need all the tasks at once.
func NewStream(ctx context.Context, files storage.Files, meta *metadata.Table, snap *metadata.Snapshot, where *filter.Bound) (*Stream, error) {
	p := newPlanner(source{files, meta}, where)
	list, err := p.list(ctx, snap)
	return &Stream{planner: p, list: list}, err
}

// Parts yields each manifest that it reads, oldest first, and ends at the first error.
func (s *Stream) Parts(ctx context.Context) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		kept, err := s.start(ctx)
		if err != nil {
			yield(Part{}, err)
			return
		}
		next, applied := 0, map[*Delete]struct{}{}
		for plan, err := range inOrder(ctx, kept, s.planManifest) {
			if err != nil {
				yield(Part{}, err)
				return
			}
			part := Part{kept[next], plan.Tasks}
			next++
			s.FilesSkippedByPartition += plan.FilesSkippedByPartition
			s.FilesSkippedByMetrics += plan.FilesSkippedByMetrics
			s.Rows -= liveRows(part.Manifest)
			for i := range part.Tasks {
				s.Rows += part.Tasks[i].Records
				for _, d := range part.Tasks[i].Deletes {
					applied[d] = struct{}{}
				}
			}
			if s.DeleteFiles = len(applied); !yield(part, nil) {
				return
			}
		}
		s.Ended = true
	}
}

func liveRows(m *manifest.File) int64 { return m.Added.Rows + m.Existing.Rows }

// start returns the data manifests to read, and has the deletes ready for them.
func (s *Stream) start(ctx context.Context) ([]*manifest.File, error) {
	s.Pruning, s.Ended, s.Rows = Pruning{}, false, 0
	var live, deletes []*manifest.File
	for i := range slices.Backward(s.list) {
		switch m := &s.list[i]; {
		case m.LiveFiles() == 0 || s.Skip[m.Path]:
		case m.Deletes:
			deletes = append(deletes, m)
		default:
			live = append(live, m)
			s.Manifests++
			s.Files += int(m.LiveFiles())
		}
	}
	kept, err := s.planner.pruneManifests(live, &s.Pruning)
	if err != nil {
		return nil, err
	}
	for _, m := range kept {
		s.Rows += liveRows(m)
	}
	if len(kept) > 0 && len(deletes) > 0 && s.planner.deletes == nil {
		err = s.planner.indexDeletes(ctx, deletes)
	}
	s.planner.expect(kept)
	return kept, err
}

func (s *Stream) planManifest(ctx context.Context, m *manifest.File) (plan Plan, _ error) {
	pruner := s.planner.pruners[m.SpecID]
	columns, err := s.planner.columns(ctx, m, pruner)
	if err != nil {
		return plan, err
	}
	if s.takesAll() {
		plan.Tasks = make([]Task, 0, m.LiveFiles())
	}
	for i := range columns.Chunks {
		if err := pruner.addTasks(&plan, columns, i, s.planner.deletes, s.Only); err != nil {
			return plan, err
		}
	}
	return plan, nil
}

// takesAll reports whether the files of a manifest that is read all become tasks.
func (s *Stream) takesAll() bool { return s.Only == nil && len(s.planner.where.FieldIDs()) == 0 }

// Tasks yields the tasks of [Stream.Parts] one by one.
func (s *Stream) Tasks(ctx context.Context) iter.Seq2[Task, error] {
	return func(yield func(Task, error) bool) {
		for part, err := range s.Parts(ctx) {
			if err != nil {
				yield(Task{}, err)
				return
			}
			for _, task := range part.Tasks {
				if !yield(task, nil) {
					return
				}
			}
		}
	}
}

// Shares yields the tasks in at least one share, each in order of age. The first has
// up to first tasks, and each later one twice as many, up to most.
func (s *Stream) Shares(ctx context.Context, first, most int) iter.Seq2[[]Task, error] {
	return func(yield func([]Task, error) bool) {
		var share []Task
		size := min(first, most)
		for task, err := range s.Tasks(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			if len(share) == size {
				if SortByAge(share); !yield(share, nil) {
					return
				}
				share, size = nil, min(2*size, most)
			}
			if share == nil && s.takesAll() {
				const trusted = 1 << 22 // the list's counts are not checked yet
				share = make([]Task, 0, min(size, s.Files, trusted))
			}
			share = append(share, task)
		}
		SortByAge(share)
		yield(share, nil)
	}
}

// SortByAge puts the oldest rows first. Merges, here and in other engines, move entries
// between manifests, so the order of those is not enough.
func SortByAge(tasks []Task) {
	byAge := func(a, b Task) int { return cmp.Compare(a.SequenceNumber, b.SequenceNumber) }
	if !slices.IsSortedFunc(tasks, byAge) {
		slices.SortStableFunc(tasks, byAge)
	}
}
