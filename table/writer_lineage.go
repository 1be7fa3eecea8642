package table

import (
	"iter"
	"maps"
	"net/url"
	"slices"
	"sort"
	"strings"

	"github.com/lakekit/lakekit/metadata"
)

// A lineage tells which snapshots descend from which, and where each writer's batches lie
// among them, in one version of a table. An expiry asks that for every writer at every
// tag, so it reads each snapshot once, when a question first leads to it.
type lineage struct {
	meta   *metadata.Table
	spots  map[int64]spot
	stored map[string][]string // the writers that have a property, by the escaped name of its ref
	// speakers are the refs whose records can be trusted, in order of name.
	speakers []string
	undone   map[writerAt]*summaryRecord // what [lineage.earliestBatch] has found
}

// A strand is a run of snapshots, each the parent of the next.
type strand struct {
	base    spot               // the parent of its first snapshot, if that is still there
	oldest  *metadata.Snapshot // the first of all its ancestors
	length  int
	batches map[string][]batchInStrand // by writer, oldest first
}

// A spot is a snapshot's place in a strand.
type spot struct {
	*strand
	index int
}

type batchInStrand struct {
	index int
	snap  *metadata.Snapshot
}

type writerAt struct {
	writer     string
	snapshotID int64
}

func newLineage(meta *metadata.Table) *lineage {
	l := &lineage{meta: meta, spots: map[int64]spot{}, stored: map[string][]string{}, undone: map[writerAt]*summaryRecord{}}
	for _, key := range suffixes(meta.Properties, writerPrefix) {
		if ref, writer, ok := strings.Cut(key, "/"); ok {
			l.stored[ref] = append(l.stored[ref], writer)
		}
	}
	l.speakers = slices.DeleteFunc(slices.Sorted(maps.Keys(meta.Refs)), func(name string) bool { return !speaks(meta, name) })
	return l
}

func speaks(meta *metadata.Table, ref string) bool {
	return meta.Refs[ref].Type == metadata.Branch || isSettledTag(meta, ref)
}

// storedWriters returns the writers that have a record for a ref.
func (l *lineage) storedWriters(ref string) []string { return l.stored[url.PathEscape(ref)] }

// find returns the spot of a snapshot, once it and all its ancestors have one.
func (l *lineage) find(id int64) (at spot, _ error) {
	if at, known := l.spots[id]; known {
		return at, nil
	}
	var unplaced []*metadata.Snapshot
	for snap, err := range l.meta.Ancestors(id) {
		if err != nil {
			return spot{}, err
		}
		if at = l.spots[snap.ID]; at.strand != nil {
			break
		}
		unplaced = append(unplaced, snap)
	}
	s := at.strand
	if s == nil {
		s = &strand{oldest: unplaced[len(unplaced)-1], batches: map[string][]batchInStrand{}}
	} else if at.index < s.length-1 {
		s = &strand{base: at, oldest: s.oldest, batches: map[string][]batchInStrand{}}
	}
	for _, snap := range slices.Backward(unplaced) {
		for key := range snap.Summary {
			if writer, ok := strings.CutPrefix(key, writerPrefix); ok {
				s.batches[writer] = append(s.batches[writer], batchInStrand{s.length, snap})
			}
		}
		l.spots[snap.ID] = spot{s, s.length}
		s.length++
	}
	return l.spots[id], nil
}

// descends also holds of a snapshot and itself.
func (at spot) descends(from spot) bool {
	for at.strand != nil && at.strand != from.strand {
		at = at.base
	}
	return at.strand != nil && at.index >= from.index
}

// batchesOf yields, newest first, the snapshots up to a spot that hold a writer's batches.
func (at spot) batchesOf(writer string) iter.Seq[*metadata.Snapshot] {
	return func(yield func(*metadata.Snapshot) bool) {
		for at := at; at.strand != nil; at = at.base {
			all := at.batches[writer]
			for _, batch := range slices.Backward(all[:sort.Search(len(all), func(i int) bool { return all[i].index > at.index })]) {
				if !yield(batch.snap) {
					return
				}
			}
		}
	}
}

// writersAt returns the writers that may stand somewhere at a snapshot: those of
// some refs, and those that only the snapshot's ancestors remember.
func (l *lineage) writersAt(at spot, refs ...string) []string {
	writers := map[string]bool{}
	for _, ref := range refs {
		for _, writer := range l.storedWriters(ref) {
			writers[writer] = true
		}
	}
	for ; at.strand != nil; at = at.base {
		for writer, batches := range at.batches {
			if batches[0].index <= at.index {
				writers[writer] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(writers))
}

// refsSharingPast returns the refs whose records can speak for the expired ancestors
// of a snapshot, because their history joins its own. Those that descend from it come
// first, and among equals preferred and main.
func (l *lineage) refsSharingPast(at spot, preferred string) ([]string, error) {
	first := slices.DeleteFunc(slices.Compact([]string{preferred, metadata.Main}), func(name string) bool { return !speaks(l.meta, name) })
	rest := slices.DeleteFunc(slices.Clone(l.speakers), func(name string) bool { return slices.Contains(first, name) })
	var through, beside []string
	for _, name := range append(first, rest...) {
		switch head, err := l.find(l.meta.Refs[name].SnapshotID); {
		case err != nil:
			return nil, err
		case head.descends(at):
			through = append(through, name)
		case head.oldest == at.oldest:
			beside = append(beside, name)
		}
	}
	return append(through, beside...), nil
}
