package table

import (
	"maps"
	"slices"
	"strconv"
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

// settledTagPrefix names the snapshot for which a tag has records, even if those are
// none. A tag gets them before expiry cuts it off from the branch that could tell.
const settledTagPrefix = "lakekit.writers-at."

func isSettledTag(meta *metadata.Table, name string) bool {
	return meta.Properties[settledTagPrefix+name] == strconv.FormatInt(meta.Refs[name].SnapshotID, 10)
}

func (a *attempt) forgetRecords(meta *metadata.Table, ref string) {
	var keys []string
	for _, writer := range storedWriters(meta, ref) {
		keys = append(keys, writerProperty(ref, writer))
	}
	if _, marked := meta.Properties[settledTagPrefix+ref]; marked {
		keys = append(keys, settledTagPrefix+ref)
	}
	if len(keys) > 0 {
		a.update(metadata.RemoveProperties{Removals: keys})
	}
}

// carryRecords stores for a ref where writers stand at the snapshot that it is
// about to point to.
func (a *attempt) carryRecords(meta *metadata.Table, ref string, to int64) error {
	sources, err := refsSharingPast(meta, to, ref)
	if err != nil {
		return err
	}
	var others []string // which may be of another line
	if len(sources) == 0 {
		stump, err := stumpBelow(meta, to)
		if err != nil {
			return err
		}
		sources, others = []string{stump}, []string{ref, metadata.Main}
	}
	asked := slices.Concat(sources, others)
	for _, name := range asked {
		if _, exists := meta.Refs[name]; exists {
			a.requireRef(name)
		}
	}
	records := map[string]string{}
	for _, writer := range writersAt(meta, to, asked...) {
		stored, err := firstStored(meta, writer, sources)
		if stored == nil && err == nil {
			if stored, err = firstStored(meta, writer, others); stored != nil {
				stored = stored.distrusted()
			}
		}
		if err != nil {
			return err
		}
		switch record, err := recordAt(meta, to, writer, stored); {
		case err != nil && stored != nil:
			// Too much has expired to tell. That stops the writer, but not the branch.
			records[writerProperty(ref, writer)] = encodeRecord(*stored.distrusted())
		case record != nil:
			records[writerProperty(ref, writer)] = encodeRecord(*record)
		}
	}
	a.forgetRecords(meta, ref)
	if len(records) > 0 {
		a.update(metadata.SetProperties{Updates: records})
	}
	return nil
}

// firstStored looks in several refs, since another engine's branch has only its own writers.
func firstStored(meta *metadata.Table, writer string, refs []string) (*storedRecord, error) {
	for _, ref := range refs {
		if stored, err := decodeRecord[storedRecord](meta.Properties, writerProperty(ref, writer)); stored != nil || err != nil {
			return stored, err
		}
	}
	return nil, nil
}

// refsSharingPast returns the refs whose records can speak for the expired ancestors
// of a snapshot, because their history joins its own. Those that descend from it come
// first, and among equals preferred and main.
func refsSharingPast(meta *metadata.Table, id int64, preferred string) ([]string, error) {
	line := map[int64]bool{}
	for snap, err := range meta.Ancestors(id) {
		if err != nil {
			return nil, err
		}
		line[snap.ID] = true
	}
	var through, beside []string
	seen := map[string]bool{}
	for _, name := range slices.Concat([]string{preferred, metadata.Main}, slices.Sorted(maps.Keys(meta.Refs))) {
		if seen[name] || meta.Refs[name].Type != metadata.Branch && !isSettledTag(meta, name) {
			continue
		}
		seen[name] = true
		for snap, err := range meta.Ancestors(meta.Refs[name].SnapshotID) {
			if err != nil {
				return nil, err
			}
			if snap.ID == id {
				through = append(through, name)
				break
			}
			if line[snap.ID] {
				beside = append(beside, name)
				break
			}
		}
	}
	return append(through, beside...), nil
}

// writersAt returns the writers that may stand somewhere at a snapshot: those of
// some refs, and those that only the snapshot's ancestors remember.
func writersAt(meta *metadata.Table, id int64, refs ...string) (writers []string) {
	for _, ref := range refs {
		writers = append(writers, storedWriters(meta, ref)...)
	}
	for snap, err := range meta.Ancestors(id) {
		if err != nil { // recordAt reports it
			break
		}
		writers = append(writers, suffixes(snap.Summary, writerPrefix)...)
	}
	slices.Sort(writers)
	return slices.Compact(writers)
}
