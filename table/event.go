package table

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/lakekit/lakekit/metadata"
)

// The operations of events that moved main to a snapshot that was already there.
const (
	OperationRollback = "rollback"
	OperationPublish  = "publish"
)

// An Event is a commit, or a move of main to an earlier commit's snapshot.
type Event struct {
	SnapshotID int64
	ParentID   int64 // 0 for the first commit, and for a move
	// FromID is where main was before a move, or the branch's commit that a publish
	// replayed. Otherwise it is 0.
	FromID int64
	Time   time.Time
	// Operation is Iceberg's "append", "overwrite", "delete" or "replace", or else
	// [OperationRollback] or [OperationPublish].
	Operation string

	// The counts are the writer's own, and a move has only TotalRows, which is -1 if
	// the writer gave none. DeletedRows and TotalRows are of whole data files.
	AddedRows, DeletedRows, TotalRows int64
	AddedFiles, DeletedFiles          int64
	// PositionDeletes counts the rows, and EqualityDeletes the keys, that the commit
	// added to delete files.
	PositionDeletes, EqualityDeletes int64

	// Batches lists the writers' batches that the commit holds.
	Batches []WriterRecord
	// Engine and AppID, such as that of a Spark application, are empty if not recorded.
	Engine, AppID string
	Labels        map[string]string

	// Refs names the branches and tags that point to the snapshot, in its newest event.
	Refs []string
	// OnMain tells whether the table's current state descends from the snapshot.
	OnMain bool
}

func eventOf(snap *metadata.Snapshot) Event {
	summary := snap.Summary
	number := func(key string, absent int64) int64 {
		if text, has := summary[key]; has {
			if n, err := strconv.ParseInt(text, 10, 64); err == nil {
				return n
			}
		}
		return absent
	}
	e := Event{
		SnapshotID:      snap.ID,
		FromID:          number(sourceSnapshotKey, 0),
		Time:            snap.Time(),
		Operation:       snap.Operation(),
		AddedRows:       number("added-records", 0),
		DeletedRows:     number("deleted-records", 0),
		TotalRows:       number("total-records", -1),
		AddedFiles:      number("added-data-files", 0),
		DeletedFiles:    number("deleted-data-files", 0),
		PositionDeletes: number("added-position-deletes", 0),
		EqualityDeletes: number("added-equality-deletes", 0),
		Engine:          summary["engine-name"],
		AppID:           cmp.Or(summary["app-id"], summary["spark.app.id"], summary["flink.job-id"], summary["trino_query_id"]),
		Labels:          map[string]string{},
	}
	if snap.ParentID != nil {
		e.ParentID = *snap.ParentID
	}
	for key, value := range summary {
		if name, ok := strings.CutPrefix(key, labelPrefix); ok {
			e.Labels[name] = value
		} else if writer, ok := strings.CutPrefix(key, writerPrefix); ok {
			// A damaged record stops its writer, but should not hide the history.
			if record, err := decodeRecord[summaryRecord](summary, key); err == nil {
				e.Batches = append(e.Batches, WriterRecord{writer, record.Batch, record.Checkpoint, snap.ID})
			}
		}
	}
	slices.SortFunc(e.Batches, func(a, b WriterRecord) int { return strings.Compare(a.Writer, b.Writer) })
	return e
}

// What says in words what happened, such as "appended 3,000 rows in 2 files".
func (e Event) What() string {
	switch {
	case e.Operation == OperationRollback:
		return fmt.Sprint("rolled back from ", e.FromID)
	case e.Operation == OperationPublish:
		return fmt.Sprint("published a branch, moving on from ", e.FromID)
	case e.FromID != 0:
		return fmt.Sprintf("published %d, which %s", e.FromID, e.change())
	}
	return e.change()
}

func (e Event) change() string {
	count := func(n int64, noun string) string { return english.Plural(int(n), noun, "") }
	if e.Operation == "replace" {
		if e.AddedFiles+e.DeletedFiles == 0 {
			return "reorganised metadata, changing no rows"
		}
		return fmt.Sprintf("rewrote %s as %d, changing no rows", count(e.DeletedFiles, "file"), e.AddedFiles)
	}
	var parts []string
	if removed := e.DeletedRows + e.PositionDeletes; removed > 0 {
		parts = append(parts, "removed "+count(removed, "row"))
	}
	if e.EqualityDeletes > 0 {
		parts = append(parts, "removed the rows of "+count(e.EqualityDeletes, "key"))
	}
	if e.AddedRows > 0 {
		verb := "added "
		if e.Operation == "append" {
			verb = "appended "
		}
		parts = append(parts, verb+count(e.AddedRows, "row")+" in "+count(e.AddedFiles, "file"))
	}
	switch {
	case len(parts) > 0:
		return english.WordSeries(parts, "and")
	case e.TotalRows < 0:
		return "made a change that its writer did not count"
	}
	return "changed no rows"
}

// Who names the writers and their batches, or else the engine and its application.
// It is empty if the table does not say.
func (e Event) Who() string {
	if len(e.Batches) == 0 {
		return strings.TrimSpace(e.Engine + " " + e.AppID)
	}
	batches := make([]string, len(e.Batches))
	for i, b := range e.Batches {
		batches[i] = fmt.Sprintf("%s batch %d", b.Writer, b.Batch)
	}
	return strings.Join(batches, ", ")
}
