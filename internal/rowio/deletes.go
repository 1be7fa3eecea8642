package rowio

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"golang.org/x/sync/semaphore"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// Deleted returns every position that a task's deletes remove, equality deletes
// too. The set is the caller's own.
func Deleted(ctx context.Context, files storage.Files, meta *metadata.Table, task snapshot.Task) (*Positions, error) {
	deleted, err := source{files, meta}.newDeleteReader([]snapshot.Task{task}, ReadOptions{}).deleted(ctx, 0)
	if err != nil {
		return nil, err
	}
	return cmp.Or(deleted, new(Positions)).Clone(), nil
}

// union returns the positions in either set. Nil is empty, and the result may be
// one of the two: none of them may be changed.
func union(a, b *Positions) *Positions {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return roaring64.Or(a, b)
}

// deleteReader turns the deletes of one scan's tasks into positions. It is safe for
// concurrent use, and is asked once about each task.
type deleteReader struct {
	source
	tasks []snapshot.Task
	// options are the scan's. A quarter of the budget is for what tasks share, a
	// quarter for keys that are being indexed, and a quarter for reading.
	options ReadOptions
	room    atomic.Int64 // left for what tasks share

	positionFiles map[*snapshot.Delete]*shared[positionFile] // those of several data files
	groups        map[*snapshot.Delete]*equalityGroup
	indexing      *semaphore.Weighted // one index is built at a time
	reading       *semaphore.Weighted // tasks whose deletes are large, each within readBudget
	bytesRead     atomic.Int64
}

func (s source) newDeleteReader(tasks []snapshot.Task, o ReadOptions) *deleteReader {
	o.Budget, o.Schema = cmp.Or(o.Budget, defaultReadBudget), cmp.Or(o.Schema, s.meta.Schema())
	r := &deleteReader{
		source: s, tasks: tasks, options: o, indexing: semaphore.NewWeighted(1), reading: semaphore.NewWeighted(int64(parallel.Width())),
		positionFiles: map[*snapshot.Delete]*shared[positionFile]{}, groups: map[*snapshot.Delete]*equalityGroup{},
	}
	r.room.Store(o.Budget / 4)
	groups := map[equalityScope]*equalityGroup{}
	for i := range tasks {
		for _, d := range tasks[i].Deletes {
			switch {
			case d.Content == manifest.EqualityDeletes:
				if r.groups[d] == nil {
					r.groups[d] = joinGroup(groups, d)
				}
				if g := r.groups[d]; len(g.waiting) == 0 || g.waiting[len(g.waiting)-1] != i {
					g.waiting = append(g.waiting, i)
					g.index.users++
				}
			case d.ReferencedDataFile == "":
				if r.positionFiles[d] == nil {
					r.positionFiles[d] = newShared[positionFile]()
				}
				r.positionFiles[d].users++
			}
		}
	}
	return r
}

// budgetLeft returns the memory that remains for the scan's rows.
func (r *deleteReader) budgetLeft() int64 {
	if len(r.groups) == 0 && len(r.positionFiles) == 0 {
		return r.options.Budget
	}
	return r.options.Budget / 4
}

// readBudget returns the memory for one read, of the several that open tasks at once.
func (r *deleteReader) readBudget() int64 {
	return max(r.options.Budget/4/int64(parallel.Width()), 1)
}

// deleted returns the positions that a task's deletes remove, or nil. Of those that
// equality deletes remove it may lack rows that fail the filter or are not in Only.
func (r *deleteReader) deleted(ctx context.Context, task int) (*Positions, error) {
	var all *Positions
	t := r.tasks[task]
	if hasLargeDeletes(t) {
		if err := r.reading.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer r.reading.Release(1)
	}
	for _, d := range t.Deletes {
		if d.Content == manifest.PositionDeletes {
			some, err := r.positions(ctx, d, t)
			if err != nil {
				return nil, err
			}
			all = union(all, some)
		}
	}
	equal, err := r.equalRows(ctx, task)
	return union(all, equal), err
}

// positions returns what a vector or a position delete file removes from a task's
// data file, or nil. The set must not be changed.
func (r *deleteReader) positions(ctx context.Context, d *snapshot.Delete, t snapshot.Task) (set *Positions, err error) {
	if d.IsVector() {
		set, err = r.vector(ctx, d, t.Records)
	} else {
		var file positionFile
		load := func() (positionFile, int64, error) { return r.positionFile(ctx, d) }
		if s := r.positionFiles[d]; s != nil {
			file, err = s.use(ctx, &r.room, load)
		} else {
			file, _, err = load()
		}
		set = file[t.Path]
	}
	if err == nil && set != nil && !set.IsEmpty() && set.Maximum() >= uint64(t.Records) {
		err = damagedDelete(d, fmt.Errorf("it deletes position %d of %s, which has %d rows", int64(set.Maximum()), t.Path, t.Records))
	}
	return set, err
}

// shared is what several tasks need, and the first of them loads.
type shared[T any] struct {
	turn  *semaphore.Weighted
	users int // the uses still to come
	value T
	held  int64 // the bytes of value; 0 if there is none
}

func newShared[T any]() *shared[T] { return &shared[T]{turn: semaphore.NewWeighted(1)} }

// use holds a loaded value for the uses to come if room has its bytes to spare,
// and gives them back after the last.
func (s *shared[T]) use(ctx context.Context, room *atomic.Int64, load func() (T, int64, error)) (value T, err error) {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return value, err
	}
	defer s.turn.Release(1)
	if value = s.value; s.held == 0 {
		if value, s.held, err = load(); err != nil {
			s.held = 0
			return value, err
		}
		s.value = value
		if room.Add(-s.held) < 0 {
			s.drop(room)
		}
	}
	if s.users--; s.users <= 0 {
		s.drop(room)
	}
	return value, nil
}

func (s *shared[T]) drop(room *atomic.Int64) {
	var none T
	room.Add(s.held)
	s.value, s.held = none, 0
}
