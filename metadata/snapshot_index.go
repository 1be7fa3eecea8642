package metadata

import (
	"cmp"
	"fmt"
	"slices"
)

// maxUnindexed is how many of the newest snapshots may be missing from Table.byID. Each
// change copies the index, so snapshots enter it together.
const maxUnindexed = 64

func compareIDs(a, b *storedSnapshot) int { return cmp.Compare(a.id, b.id) }

func searchID(byID []*storedSnapshot, id int64) (position int, found bool) {
	return slices.BinarySearchFunc(byID, id, func(s *storedSnapshot, id int64) int { return cmp.Compare(s.id, id) })
}

// findSnapshot returns nil if there is none.
func (t *Table) findSnapshot(id int64) *storedSnapshot {
	if i, found := searchID(t.byID, id); found {
		return t.byID[i]
	}
	for _, s := range t.snapshots[len(t.byID):] {
		if s.id == id {
			return s
		}
	}
	return nil
}

// indexSnapshots merges the unindexed snapshots into a new index.
func (t *Table) indexSnapshots() {
	rest, merged := t.byID, make([]*storedSnapshot, 0, len(t.snapshots))
	for _, s := range slices.SortedFunc(slices.Values(t.snapshots[len(t.byID):]), compareIDs) {
		before, _ := searchID(rest, s.id)
		merged, rest = append(append(merged, rest[:before]...), s), rest[before:]
	}
	merged = append(merged, rest...)
	t.byID = merged
}

// indexParsed indexes the snapshots of a file, which may repeat one.
func (t *Table) indexParsed() error {
	t.indexSnapshots()
	for i := 1; i < len(t.byID); i++ {
		if t.byID[i].id == t.byID[i-1].id {
			return fmt.Errorf("snapshot %d appears twice", t.byID[i].id)
		}
	}
	return nil
}
