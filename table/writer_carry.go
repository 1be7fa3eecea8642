package table

import (
	"maps"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/metadata"
)

// recordsIn returns the batches that a snapshot committed, by writer.
func recordsIn(snap *metadata.Snapshot) (map[string]summaryRecord, error) {
	records := map[string]summaryRecord{}
	for _, writer := range suffixes(snap.Summary, writerPrefix) {
		record, err := decodeRecord[summaryRecord](snap.Summary, writerSummaryKey(writer))
		if err != nil {
			return nil, err
		}
		records[writer] = *record
	}
	return records, nil
}

// suffixes returns, in order, what follows prefix in the keys that have it.
func suffixes(m map[string]string, prefix string) (found []string) {
	for key := range m {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			found = append(found, rest)
		}
	}
	slices.Sort(found)
	return found
}

// storedWriters returns the writers that have a record on a branch.
func storedWriters(meta *metadata.Table, branch string) []string {
	return suffixes(meta.Properties, writerProperty(branch, ""))
}

func (a *attempt) forgetRecords(meta *metadata.Table, branch string) {
	var keys []string
	for _, writer := range storedWriters(meta, branch) {
		keys = append(keys, writerProperty(branch, writer))
	}
	if len(keys) > 0 {
		a.update(metadata.RemoveProperties{Removals: keys})
	}
}

// carryRecords stores for a branch where writers stand at the snapshot that it is
// about to point to.
func (a *attempt) carryRecords(meta *metadata.Table, branch string, to int64) error {
	source, err := branchThrough(meta, to, branch)
	if err != nil {
		return err
	}
	a.requireRef(source)
	records := map[string]string{}
	for _, writer := range writersAt(meta, to, source, branch) {
		stored, err := decodeRecord[storedRecord](meta.Properties, writerProperty(source, writer))
		if stored == nil && err == nil { // another engine's branch has only its own writers
			stored, err = decodeRecord[storedRecord](meta.Properties, writerProperty(branch, writer))
		}
		if err != nil {
			return err
		}
		switch record, err := recordAt(meta, to, writer, stored); {
		case err != nil && stored != nil:
			// Too much has expired to tell. That stops the writer, but not the branch.
			records[writerProperty(branch, writer)] = encodeRecord(*stored)
		case record != nil:
			records[writerProperty(branch, writer)] = encodeRecord(*record)
		}
	}
	a.forgetRecords(meta, branch)
	if len(records) > 0 {
		a.update(metadata.SetProperties{Updates: records})
	}
	return nil
}

// branchThrough returns a branch whose history has a snapshot, trying preferred
// first. If there is none, it returns preferred or main.
func branchThrough(meta *metadata.Table, id int64, preferred string) (string, error) {
	candidates := slices.Concat([]string{preferred, metadata.Main}, slices.Sorted(maps.Keys(meta.Refs)))
	candidates = slices.DeleteFunc(candidates, func(name string) bool { return meta.Refs[name].Type != metadata.Branch })
	for _, name := range candidates {
		for snap, err := range meta.Ancestors(meta.Refs[name].SnapshotID) {
			if err != nil || snap.ID == id {
				return name, err
			}
		}
	}
	return append(candidates, metadata.Main)[0], nil
}

// writersAt returns the writers that may stand somewhere at a snapshot: those of
// two branches, and those that only the snapshot's ancestors remember.
func writersAt(meta *metadata.Table, id int64, source, target string) []string {
	writers := slices.Concat(storedWriters(meta, source), storedWriters(meta, target))
	for snap, err := range meta.Ancestors(id) {
		if err != nil { // recordAt reports it
			break
		}
		writers = append(writers, suffixes(snap.Summary, writerPrefix)...)
	}
	slices.Sort(writers)
	return slices.Compact(writers)
}
