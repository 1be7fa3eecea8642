package metadata

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// A SnapshotLogEntry records that main moved to a snapshot.
type SnapshotLogEntry struct {
	TimestampMs int64 `json:"timestamp-ms"`
	SnapshotID  int64 `json:"snapshot-id"`
}

// A FileLogEntry records an earlier metadata file and when it was written.
type FileLogEntry struct {
	TimestampMs int64  `json:"timestamp-ms"`
	File        string `json:"metadata-file"`
}

// SnapshotLog returns the states that main has been in, oldest first.
func (t *Table) SnapshotLog() ([]SnapshotLogEntry, error) {
	return decodeLog[SnapshotLogEntry]("snapshot-log", t.snapshotLog)
}

// MetadataLog returns the latest files that came before this one, oldest first.
func (t *Table) MetadataLog() ([]FileLogEntry, error) {
	return decodeLog[FileLogEntry]("metadata-log", t.metadataLog)
}

func decodeLog[T any](name string, log []jsontext.Value) ([]T, error) {
	entries := make([]T, len(log))
	for i, raw := range log {
		if err := unmarshal(raw, &entries[i]); err != nil {
			return nil, fmt.Errorf("%w: entry %d of %s: %w", ErrInvalid, i+1, name, err)
		}
	}
	return entries, nil
}

// NextTimestampMs returns the timestamp for a change made now. Where this clock is
// behind an earlier writer's, that is the latest time in the table, because Java
// refuses to load a table whose logs step back.
func (t *Table) NextTimestampMs(now time.Time) int64 {
	return max(now.UnixMilli(), t.LastUpdatedMs, lastTimestampMs(t.snapshotLog), lastTimestampMs(t.metadataLog))
}

func lastTimestampMs(log []jsontext.Value) int64 {
	if len(log) == 0 {
		return 0
	}
	// A damaged entry has no time to keep up with. Reading the log reports it.
	entry, _ := decode[SnapshotLogEntry](log[len(log)-1])
	return entry.TimestampMs
}

func appendEntry[T any](log []jsontext.Value, entry T) ([]jsontext.Value, error) {
	raw, err := marshal(entry)
	return append(log, raw), err
}

// DroppedFiles returns the files that the log of t names, and that of next, the
// version after it, no longer does.
func (t *Table) DroppedFiles(next *Table) ([]FileLogEntry, error) {
	dropped := max(0, len(t.metadataLog)+1-len(next.metadataLog))
	return decodeLog[FileLogEntry]("metadata-log", t.metadataLog[:min(dropped, len(t.metadataLog))])
}

// OldestLoggedFile returns the first file in the metadata log, or "".
func (t *Table) OldestLoggedFile() string {
	if len(t.metadataLog) == 0 {
		return ""
	}
	entry, _ := decode[FileLogEntry](t.metadataLog[0]) // a damaged entry names no file
	return entry.File
}
