package table

import (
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

// settledTagPrefix names the snapshot for which a tag has records, even if those are
// none. A tag gets them before expiry cuts it off from the branch that could tell.
const settledTagPrefix = "lakekit.writers-at."

func isSettledTag(meta *metadata.Table, name string) bool {
	return meta.Properties[settledTagPrefix+name] == strconv.FormatInt(meta.Refs[name].SnapshotID, 10)
}

func (a *attempt) forgetRecords(l *lineage, ref string) {
	var keys []string
	for _, writer := range l.storedWriters(ref) {
		keys = append(keys, writerProperty(ref, writer))
	}
	if _, marked := l.meta.Properties[settledTagPrefix+ref]; marked {
		keys = append(keys, settledTagPrefix+ref)
	}
	if len(keys) > 0 {
		a.update(metadata.RemoveProperties{Removals: keys})
	}
}

// carryRecords stores for a ref where writers stand at the snapshot that it is
// about to point to.
func (a *attempt) carryRecords(l *lineage, ref string, to int64) error {
	meta := l.meta
	at, err := l.find(to)
	if err != nil {
		return err
	}
	sources, err := l.refsSharingPast(at, ref)
	if err != nil {
		return err
	}
	var others []string // which may be of another line
	if len(sources) == 0 {
		sources, others = []string{stumpName(at.oldest.ID)}, []string{ref, metadata.Main}
	}
	asked := slices.Concat(sources, others)
	for _, name := range asked {
		if _, exists := meta.Refs[name]; exists {
			a.requireRef(name)
		}
	}
	records := map[string]string{}
	for _, writer := range l.writersAt(at, asked...) {
		stored, err := firstStored(meta, writer, sources)
		if stored == nil && err == nil {
			if stored, err = firstStored(meta, writer, others); stored != nil {
				stored = stored.distrusted()
			}
		}
		if err != nil {
			return err
		}
		switch record, err := l.recordAt(at, writer, stored); {
		case err != nil && stored != nil:
			// Too much has expired to tell. That stops the writer, but not the branch.
			records[writerProperty(ref, writer)] = encodeRecord(*stored.distrusted())
		case record != nil:
			records[writerProperty(ref, writer)] = encodeRecord(*record)
		}
	}
	a.forgetRecords(l, ref)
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
