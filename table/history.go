package table

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakekit/lakekit/metadata"
)

// An Event is a snapshot as history shows it.
type Event struct {
	SnapshotID int64
	ParentID   int64 // 0 for the first
	Time       time.Time
	Operation  string
	// The counts are the writer's own. TotalRows is -1 if it gave none.
	AddedRows, DeletedRows, TotalRows int64
	AddedFiles, DeletedFiles          int64
	Labels                            map[string]string
	// Refs names the branches and tags that point here.
	Refs []string
	// OnMain tells whether the table's current state descends from the snapshot.
	OnMain bool
}

// History returns the table's snapshots, newest first. A scan can travel to each.
func (t *Table) History(ctx context.Context) ([]Event, error) {
	entry, err := t.Entry(ctx)
	if err != nil {
		return nil, err
	}
	events, err := historyOf(entry.Metadata)
	return events, t.named(err)
}

func historyOf(meta *metadata.Table) ([]Event, error) {
	onMain := map[int64]bool{}
	if main, ok := meta.Refs[metadata.Main]; ok {
		for snap, err := range meta.Ancestors(main.SnapshotID) {
			if err != nil {
				return nil, err
			}
			onMain[snap.ID] = true
		}
	}
	refs := map[int64][]string{}
	for name, ref := range meta.Refs {
		refs[ref.SnapshotID] = append(refs[ref.SnapshotID], name)
	}
	var events []Event
	for snap, err := range meta.Snapshots() {
		if err != nil {
			return nil, err
		}
		e := eventOf(snap)
		e.OnMain, e.Refs = onMain[snap.ID], refs[snap.ID]
		slices.Sort(e.Refs)
		events = append(events, e)
	}
	slices.Reverse(events)
	slices.SortStableFunc(events, func(a, b Event) int { return b.Time.Compare(a.Time) })
	return events, nil
}

func eventOf(snap *metadata.Snapshot) Event {
	count := func(key string, absent int64) int64 {
		if n, err := strconv.ParseInt(snap.Summary[key], 10, 64); err == nil {
			return n
		}
		return absent
	}
	e := Event{
		SnapshotID:   snap.ID,
		Time:         snap.Time(),
		Operation:    snap.Operation(),
		AddedRows:    count("added-records", 0),
		DeletedRows:  count("deleted-records", 0),
		TotalRows:    count("total-records", -1),
		AddedFiles:   count("added-data-files", 0),
		DeletedFiles: count("deleted-data-files", 0),
		Labels:       map[string]string{},
	}
	if snap.ParentID != nil {
		e.ParentID = *snap.ParentID
	}
	for key, value := range snap.Summary {
		if name, ok := strings.CutPrefix(key, labelPrefix); ok {
			e.Labels[name] = value
		}
	}
	return e
}
