package table

import (
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"strings"

	"github.com/lakekit/lakekit/metadata"
)

// A writer's record is stored twice. The summary of the snapshot that holds the
// batch has it, and so follows the rows through any engine's rollback. A table
// property has it too, for when that snapshot has expired.
const writerPrefix = "lakekit.writer."

func writerSummaryKey(writer string) string { return writerPrefix + writer }

func writerProperty(branch, writer string) string {
	return writerPrefix + url.PathEscape(branch) + "/" + writer
}

type position struct {
	Batch      int64  `json:"batch"`
	Checkpoint string `json:"checkpoint,omitempty"`
}

type summaryRecord struct {
	position
	// Previous is where undoing the batch leaves the writer, even if the snapshot
	// of the batch before has expired. It is nil for a first batch.
	Previous *position `json:"previous,omitempty"`
}

type storedRecord struct {
	position
	SnapshotID     int64 `json:"snapshot-id,string,omitempty"`
	SequenceNumber int64 `json:"sequence-number,omitempty"`
}

func (r *storedRecord) public(writer string) WriterRecord {
	return WriterRecord{writer, r.Batch, r.Checkpoint, r.SnapshotID}
}

// distrusted returns a record that no snapshot will ever be newer than. So it holds
// only where the snapshots bear it out, and otherwise its writer stays refused.
func (r *storedRecord) distrusted() *storedRecord {
	return &storedRecord{r.position, r.SnapshotID, math.MaxInt64}
}

func encodeRecord[T summaryRecord | storedRecord](record T) string {
	text, _ := json.Marshal(record) // numbers and strings cannot fail
	return string(text)
}

// decodeRecord returns nil if there is nothing under key.
func decodeRecord[T summaryRecord | storedRecord](from map[string]string, key string) (*T, error) {
	text, ok := from[key]
	if !ok {
		return nil, nil
	}
	record := new(T)
	if err := json.Unmarshal([]byte(text), record); err != nil {
		return nil, fmt.Errorf("%w: writer record %s: %w", metadata.ErrInvalid, key, err)
	}
	return record, nil
}

// storeRecords puts the records in the summary, and returns them as properties.
func (next *nextSnapshot) storeRecords(sequenceNumber int64) map[string]string {
	properties := map[string]string{}
	for writer, record := range next.records {
		next.change.Summary[writerSummaryKey(writer)] = encodeRecord(record)
		properties[writerProperty(next.branch, writer)] = encodeRecord(storedRecord{record.position, next.id, sequenceNumber})
	}
	return properties
}

// lastRecord returns where a writer stands on a branch, or nil if nowhere.
func lastRecord(meta *metadata.Table, branch, writer string) (*storedRecord, error) {
	found := lastRecords(meta, branch, writer)[writer]
	return found.record, found.err
}

type recordOrError struct {
	record *storedRecord
	err    error
}

// lastRecords is [lastRecord] for some writers. It reads back no further than their last batches.
func lastRecords(meta *metadata.Table, branch string, writers ...string) map[string]recordOrError {
	found, pending := map[string]recordOrError{}, map[string]*storedRecord{}
	head, exists := meta.Refs[branch]
	for _, writer := range writers {
		stored, err := decodeRecord[storedRecord](meta.Properties, writerProperty(branch, writer))
		if found[writer] = (recordOrError{err: err}); err == nil && exists { // a branch without a snapshot has none of the rows
			pending[writer] = stored
		}
	}
	for snap, err := range meta.Ancestors(head.SnapshotID) {
		if err != nil || len(pending) == 0 {
			break
		}
		for key := range snap.Summary {
			if writer, ok := strings.CutPrefix(key, writerPrefix); ok {
				if _, wanted := pending[writer]; wanted {
					record, err := recordOfBatch(snap, writer)
					found[writer] = recordOrError{record, err}
					delete(pending, writer)
				}
			}
		}
	}
	if len(pending) == 0 {
		return found
	}
	l := newLineage(meta)
	at, failure := l.find(head.SnapshotID)
	for writer, stored := range pending {
		last := recordOrError{err: failure}
		if failure == nil {
			last.record, last.err = l.recordAt(at, writer, stored)
		}
		found[writer] = last
	}
	return found
}

func recordOfBatch(snap *metadata.Snapshot, writer string) (*storedRecord, error) {
	record, err := decodeRecord[summaryRecord](snap.Summary, writerSummaryKey(writer))
	if err != nil {
		return nil, err
	}
	return &storedRecord{record.position, snap.ID, snap.SequenceNumber}, nil
}

// recordAt returns where a writer stands as of a snapshot, given the record that was stored last.
func (l *lineage) recordAt(at spot, writer string, stored *storedRecord) (*storedRecord, error) {
	for snap := range at.batchesOf(writer) {
		return recordOfBatch(snap, writer)
	}
	switch {
	case stored == nil || isFirstCommit(at.oldest) && stored.SequenceNumber > 0:
		return nil, nil
	case stored.SequenceNumber < at.oldest.SequenceNumber:
		return stored, nil
	}
	// The stored record was rolled back, along with all the writer's batches that it descends from.
	if from, err := l.find(stored.SnapshotID); err == nil {
		switch undone, err := l.earliestBatch(from, writerAt{writer, stored.SnapshotID}); {
		case err != nil:
			return nil, err
		case undone == nil:
		case undone.Previous == nil:
			return nil, nil
		case from.oldest == at.oldest:
			return &storedRecord{position: *undone.Previous}, nil
		}
	}
	return nil, fmt.Errorf("writer %q: its batch %d was rolled back, and the snapshots that would tell which batches remain have expired; "+
		"check the table's rows, and go on under a new writer name", writer, stored.Batch)
}

// earliestBatch follows a writer's batches back to its first, or as far as they have not expired.
func (l *lineage) earliestBatch(from spot, last writerAt) (earliest *summaryRecord, err error) {
	if earliest, known := l.undone[last]; known {
		return earliest, nil
	}
	for snap := range from.batchesOf(last.writer) {
		if earliest, err = decodeRecord[summaryRecord](snap.Summary, writerSummaryKey(last.writer)); err != nil {
			return nil, err
		}
		if earliest.Previous == nil {
			break
		}
	}
	l.undone[last] = earliest
	return earliest, nil
}
