package rowio

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/semaphore"

	"github.com/lakekit/lakekit/snapshot"
)

// An equalityGroup is the equality delete files that have the same key columns and
// partition. They share an index, so a row costs one look-up however many there are.
type equalityGroup struct {
	files []*snapshot.Delete
	index *shared[*keyIndex]
	// tooLarge is set, during a use of index, if the keys of all the files do not fit.
	tooLarge bool

	turn    *semaphore.Weighted // guards the rest, which serves a group that is too large
	waiting []int               // the tasks that are still to be matched, in order
	found   map[int]*Positions  // for tasks that were matched before they asked
	ahead   int                 // how many of those the next round may do
}

type equalityScope struct {
	specID      int
	tuple, keys string
}

func joinGroup(groups map[equalityScope]*equalityGroup, d *snapshot.Delete) *equalityGroup {
	in := equalityScope{d.SpecID, d.Partition.Key(), fmt.Sprint(d.EqualityIDs)}
	if groups[in] == nil {
		groups[in] = &equalityGroup{index: newShared[*keyIndex](), turn: semaphore.NewWeighted(1), found: map[int]*Positions{}}
	}
	groups[in].files = append(groups[in].files, d)
	return groups[in]
}

// equalRows returns the rows that a task's equality deletes remove, or nil.
func (r *deleteReader) equalRows(ctx context.Context, task int) (all *Positions, _ error) {
	var done []*equalityGroup
	for _, d := range r.tasks[task].Deletes {
		g := r.groups[d]
		if g == nil || slices.Contains(done, g) {
			continue
		}
		done = append(done, g)
		key, err := r.keyOf(d)
		if err != nil {
			return nil, err
		}
		whole, err := g.index.use(ctx, &r.room, func() (*keyIndex, int64, error) { return r.wholeIndex(ctx, g, key) })
		found := new(Positions)
		switch {
		case err != nil:
		case whole != nil:
			err = r.match(ctx, task, key, whole, found)
		default:
			found, err = r.matchByShares(ctx, task, key, g)
		}
		if err != nil {
			return nil, err
		}
		all = union(all, found)
	}
	return all, nil
}

// match adds to found the rows of a task that the keys in an index delete.
func (r *deleteReader) match(ctx context.Context, task int, key *deleteKey, x *keyIndex, found *Positions) error {
	t := r.tasks[task]
	applies := x.filesAmong(t.Deletes)
	if !slices.Contains(applies, true) {
		return nil
	}
	t.Deletes = nil
	o := ReadOptions{Schema: r.options.Schema, Filter: r.options.Filter, Projection: key.columns, Only: []*Positions{setAt(r.options.Only, task)}}
	for rows, err := range r.readAside(ctx, []snapshot.Task{t}, o, x.locator(key, applies)) {
		if err != nil {
			return err
		}
		found.AddMany(arrow.GetData[uint64](arrow.GetBytes(rows.Positions)))
	}
	return nil
}

// wholeIndex returns the index of all a group's keys and its size, or nil if it does not fit.
func (r *deleteReader) wholeIndex(ctx context.Context, g *equalityGroup, key *deleteKey) (*keyIndex, int64, error) {
	if g.tooLarge {
		return nil, 0, nil
	}
	for x, err := range r.buildIndexes(ctx, key, g.files) {
		if err != nil {
			return nil, 0, err
		}
		if x.last && x.size() <= r.room.Load() {
			return x, x.size(), nil
		}
		break
	}
	g.tooLarge = true
	return nil, 0, nil
}

// matchByShares is match for a group that has no whole index. Indexing every share
// for every task would take quadratic time, so it does later tasks too, and holds their
// rows. Each round does twice as many, so that a scan that stops early wastes little.
func (r *deleteReader) matchByShares(ctx context.Context, task int, key *deleteKey, g *equalityGroup) (*Positions, error) {
	if err := g.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer g.turn.Release(1)
	mostBytes := func(task int) int64 { return 256 + r.tasks[task].Records/4 }
	if found := g.found[task]; found != nil {
		delete(g.found, task)
		r.room.Add(mostBytes(task))
		return found, nil
	}
	g.waiting = slices.DeleteFunc(g.waiting, func(other int) bool { return other == task })
	round := map[int]*Positions{task: new(Positions)}
	for len(round) <= g.ahead && len(g.waiting) > 0 && mostBytes(g.waiting[0]) <= r.room.Load() {
		r.room.Add(-mostBytes(g.waiting[0]))
		round[g.waiting[0]], g.waiting = new(Positions), g.waiting[1:]
	}
	g.ahead = 2*len(round) - 1
	needed := map[*snapshot.Delete]bool{}
	for task := range round {
		for _, d := range r.tasks[task].Deletes {
			needed[d] = true
		}
	}
	for x, err := range r.buildIndexes(ctx, key, slices.DeleteFunc(slices.Clone(g.files), func(d *snapshot.Delete) bool { return !needed[d] })) {
		if err != nil {
			return nil, err
		}
		for task, found := range round {
			if err := r.match(ctx, task, key, x, found); err != nil {
				return nil, err
			}
		}
	}
	maps.Copy(g.found, round)
	delete(g.found, task)
	return round[task], nil
}

// buildIndexes yields the keys of files, in as few indexes as the budget allows.
func (r *deleteReader) buildIndexes(ctx context.Context, key *deleteKey, files []*snapshot.Delete) iter.Seq2[*keyIndex, error] {
	return func(yield func(*keyIndex, error) bool) {
		if err := r.indexing.Acquire(ctx, 1); err != nil {
			yield(nil, err)
			return
		}
		defer r.indexing.Release(1)
		x := newKeyIndex()
		for rows, err := range r.readDeleteFiles(ctx, key.columns, files...) {
			if err != nil {
				yield(nil, err)
				return
			}
			// Its tables grow by doubling.
			if len(x.entries) > 0 && 2*x.size() > r.options.Budget/4 {
				if x.Seal(); !yield(x, nil) {
					return
				}
				x = newKeyIndex()
			}
			x.add(key.of(rows.Batch), files[rows.Task])
		}
		x.last = true
		x.Seal()
		yield(x, nil)
	}
}
