package snapshot

import (
	"errors"
	"slices"

	"github.com/lakekit/lakekit/manifest"
)

// assignRowIDs gives a range of IDs to each data manifest of list that has none,
// oldest first, in format version 3.
//
// The parent's manifests lack IDs only just after an upgrade, and get them before
// any is rewritten. So every file that the snapshot copies has its ID written out,
// and in the snapshot's own manifests only added files need new ones.
func (b *builder) assignRowIDs(list []manifest.File) error {
	if b.snap.FirstRowID == nil {
		return nil
	}
	for i := range slices.Backward(list) {
		m := &list[i]
		if m.Deletes || m.FirstRowID != nil {
			continue
		}
		rows := m.Added.Rows
		if m.SnapshotID != b.snap.ID {
			rows += m.Existing.Rows
		}
		if err := b.reserveRowIDs(m, rows); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) reserveRowIDs(m *manifest.File, rows int64) error {
	first := *b.snap.FirstRowID + *b.snap.AddedRows
	if rows < 0 || first+rows < first {
		return errors.New("the table's row IDs would not fit 64 bits")
	}
	m.FirstRowID = &first
	*b.snap.AddedRows += rows
	return nil
}
