package table

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakekit/lakekit/internal/marks"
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

	// Edit is set if lakekit changed rows other than by appending: it is "overwrite",
	// "delete", "update", "upsert", "revert" or "erase". RevertedID is the commit that a revert undid.
	Edit       string
	RevertedID int64

	// The counts are the writer's own, and a move has only TotalRows. Those of an Edit are
	// exact. Other engines count the rows that a rewrite carried over as deleted and added.
	RowCounts
	// TotalRows is how many rows the table then had, or -1 if only a scan can tell.
	TotalRows                int64
	AddedFiles, DeletedFiles int64
	// EqualityDeletes counts the keys that the commit added to delete files.
	EqualityDeletes int64

	// Batches lists the writers' batches that the commit holds.
	Batches []WriterRecord
	// Engine and AppID, such as that of a Spark application, are empty if not recorded.
	Engine, AppID string
	Labels        map[string]string
	// Sources are the files that a load read.
	Sources Sources

	// Refs names the branches and tags that point to the snapshot, in its newest event.
	Refs []string
	// OnMain tells whether the table's current state descends from the snapshot.
	OnMain bool
}

func summaryNumber(snap *metadata.Snapshot, key string, absent int64) int64 {
	if text, has := snap.Summary[key]; has {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n
		}
	}
	return absent
}

// totalRows returns a snapshot's live rows, or -1. Iceberg's totals of deletes cannot
// be taken from that of rows: they include deletes whose data files are gone.
func totalRows(snap *metadata.Snapshot) int64 {
	switch {
	case snap == nil:
		return 0
	case summaryNumber(snap, "total-delete-files", 0) > 0:
		return summaryNumber(snap, totalRowsKey, -1)
	}
	return summaryNumber(snap, "total-records", -1)
}

// isFirstCommit tells that no history has expired before a snapshot. A missing parent
// alone does not: PyIceberg clears it when it expires the parent.
func isFirstCommit(snap *metadata.Snapshot) bool {
	return snap.ParentID == nil && snap.SequenceNumber <= 1
}

func rowCountsOf(snap *metadata.Snapshot) RowCounts {
	number := func(key string) int64 { return summaryNumber(snap, key, 0) }
	if snap.Summary[operationKey] != "" {
		return RowCounts{number(addedRowsKey), number(updatedRowsKey), number(deletedRowsKey)}
	}
	// New deletes for a data file repeat those that they replace.
	marked := number("added-position-deletes") - number("removed-position-deletes")
	return RowCounts{AddedRows: number("added-records"), DeletedRows: max(number("deleted-records")+marked, 0)}
}

func eventOf(snap *metadata.Snapshot) Event {
	summary := snap.Summary
	number := func(key string) int64 { return summaryNumber(snap, key, 0) }
	e := Event{
		SnapshotID:      snap.ID,
		FromID:          number(marks.SourceSnapshot),
		Time:            snap.Time(),
		Operation:       snap.Operation(),
		Edit:            summary[operationKey],
		RevertedID:      number(revertsKey),
		RowCounts:       rowCountsOf(snap),
		TotalRows:       totalRows(snap),
		AddedFiles:      number("added-data-files"),
		DeletedFiles:    number("deleted-data-files"),
		EqualityDeletes: number("added-equality-deletes"),
		Engine:          summary["engine-name"],
		AppID:           cmp.Or(summary["app-id"], summary["spark.app.id"], summary["flink.job-id"], summary["trino_query_id"]),
		Sources:         sourcesOf(snap),
		Labels:          map[string]string{},
	}
	if snap.ParentID != nil {
		e.ParentID = *snap.ParentID
	}
	for key, value := range summary {
		if name, ok := strings.CutPrefix(key, marks.LabelPrefix); ok {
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
