package table

import (
	"strconv"
	"strings"

	"github.com/lakekit/lakekit/metadata"
)

// A stump is a snapshot whose parent has expired. Refs can all leave the line that
// grows from it, and a rollback can come back. So where writers stand at a stump is
// stored too, as if it were a ref that is named by its ID.
func stumpName(id int64) string { return strconv.FormatInt(id, 10) }

// settleStumps stores the records of the stumps that an expiry makes, and forgets
// those of the stumps that are gone.
func (a *attempt) settleStumps(l *lineage, expiring []int64) error {
	meta := l.meta
	expires := make(map[int64]bool, len(expiring))
	for _, id := range expiring {
		expires[id] = true
	}
	var stale []string
	for _, key := range suffixes(meta.Properties, writerPrefix) {
		name, _, _ := strings.Cut(key, "/")
		_, isRef := meta.Refs[name]
		if id, err := strconv.ParseInt(name, 10, 64); err == nil && !isRef && (expires[id] || !meta.HasSnapshot(id)) {
			stale = append(stale, writerPrefix+key)
		}
	}
	if len(stale) > 0 {
		a.update(metadata.RemoveProperties{Removals: stale})
	}
	for snap, err := range meta.Snapshots() {
		if err == nil && !expires[snap.ID] && snap.ParentID != nil && expires[*snap.ParentID] {
			err = a.carryRecords(l, stumpName(snap.ID), snap.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
