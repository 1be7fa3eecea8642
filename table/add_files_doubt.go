package table

import (
	"errors"
	"strconv"
	"time"

	"github.com/lakekit/lakekit/metadata"
)

// ErrMaybeAdded refuses a file whose rows the table may hold in other files. See [Force].
var ErrMaybeAdded = errors.New("it may have been adopted and compacted in history that has since expired")

const firstAdoptionKey = "lakekit.first-adoption-ms"

func (a *attempt) noteAdoption(meta *metadata.Table) {
	if meta.Properties[firstAdoptionKey] == "" {
		a.update(metadata.SetProperties{Updates: map[string]string{firstAdoptionKey: strconv.FormatInt(time.Now().UnixMilli(), 10)}})
	}
}

// forgottenAdoptions returns the time before which a file may have been adopted and
// compacted without trace. It is zero if history tells of every adoption that matters.
func (tx *Tx) forgottenAdoptions(meta *metadata.Table) (until time.Time, _ error) {
	head, exists := meta.Refs[tx.settings.branch]
	if !exists || tx.settings.force || meta.Properties[firstAdoptionKey] == "" {
		return until, nil
	}
	var oldest *metadata.Snapshot
	for snap, err := range meta.Ancestors(head.SnapshotID) {
		if err != nil || totalRows(snap) == 0 {
			return until, err
		}
		oldest = snap
	}
	first, _ := strconv.ParseInt(meta.Properties[firstAdoptionKey], 10, 64) // a spoilt time is the earliest
	if isFirstCommit(oldest) || oldest.Time().UnixMilli() < first {
		return until, nil
	}
	return oldest.Time(), nil
}
