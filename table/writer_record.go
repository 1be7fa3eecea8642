package table

import (
	"encoding/json"
	"fmt"
	"math"
	"net/url"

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
	stored, err := decodeRecord[storedRecord](meta.Properties, writerProperty(branch, writer))
	head, exists := meta.Refs[branch]
	if err != nil || !exists { // a branch without a snapshot has none of the rows
		return nil, err
	}
	return recordAt(meta, head.SnapshotID, writer, stored)
}

// recordAt returns where a writer stands as of the snapshot head, given the record
// that was stored last.
func recordAt(meta *metadata.Table, head int64, writer string, stored *storedRecord) (*storedRecord, error) {
	ancestors := map[int64]bool{}
	var oldest *metadata.Snapshot
	for snap, err := range meta.Ancestors(head) {
		if err != nil {
			return nil, err
		}
		switch record, err := decodeRecord[summaryRecord](snap.Summary, writerSummaryKey(writer)); {
		case err != nil:
			return nil, err
		case record != nil:
			return &storedRecord{record.position, snap.ID, snap.SequenceNumber}, nil
		}
		ancestors[snap.ID], oldest = true, snap
	}
	switch {
	case stored == nil || isFirstCommit(oldest) && stored.SequenceNumber > 0:
		return nil, nil
	case stored.SequenceNumber < oldest.SequenceNumber:
		return stored, nil
	}
	return recordBeforeRollback(meta, ancestors, writer, stored)
}

// recordBeforeRollback undoes the batches between a stored record that was rolled
// back and the ancestors that remain.
func recordBeforeRollback(meta *metadata.Table, ancestors map[int64]bool, writer string, stored *storedRecord) (*storedRecord, error) {
	var undone *summaryRecord
	for snap, err := range meta.Ancestors(stored.SnapshotID) {
		if err != nil {
			break
		}
		if undone != nil && ancestors[snap.ID] {
			return &storedRecord{position: *undone.Previous}, nil
		}
		switch record, err := decodeRecord[summaryRecord](snap.Summary, writerSummaryKey(writer)); {
		case err != nil:
			return nil, err
		case record != nil && record.Previous == nil:
			return nil, nil
		case record != nil:
			undone = record
		}
	}
	return nil, fmt.Errorf("writer %q: its batch %d was rolled back, and the snapshots that would tell which batches remain have expired; "+
		"check the table's rows, and go on under a new writer name", writer, stored.Batch)
}
