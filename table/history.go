package table

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lakekit/lakekit/metadata"
)

// A HistoryOption narrows [Table.History]. An event must pass them all.
type HistoryOption func(h *historyQuery)

type historyQuery struct {
	branch string
	limit  int
	tests  []func(e *Event) bool
}

func keeping(test func(e *Event) bool) HistoryOption {
	return func(h *historyQuery) { h.tests = append(h.tests, test) }
}

// Since keeps the events at or after a time.
func Since(when time.Time) HistoryOption {
	return keeping(func(e *Event) bool { return !e.Time.Before(when) })
}

// Until keeps the events at or before a time.
func Until(when time.Time) HistoryOption {
	return keeping(func(e *Event) bool { return !e.Time.After(when) })
}

// ByWriter keeps the commits of a [Batch]'s writer, of an engine such as "spark",
// or of an application ID.
func ByWriter(name string) HistoryOption {
	return keeping(func(e *Event) bool {
		return name != "" && (e.Engine == name || e.AppID == name) ||
			slices.ContainsFunc(e.Batches, func(r WriterRecord) bool { return r.Writer == name })
	})
}

// Labelled keeps the commits that were given a [Label].
func Labelled(key, value string) HistoryOption {
	return keeping(func(e *Event) bool {
		found, has := e.Labels[key]
		return has && found == value
	})
}

// OfBranch keeps the commits that a branch or tag descends from. For main it also
// keeps rollbacks and publishes.
func OfBranch(name string) HistoryOption { return func(h *historyQuery) { h.branch = name } }

// Newest keeps no more than n of the events that pass the other options.
func Newest(n int) HistoryOption { return func(h *historyQuery) { h.limit = max(n, 0) } }

// History returns the table's commits on every branch, and the rollbacks and
// publishes that moved main without one, newest first. It reads only the metadata.
func (t *Table) History(ctx context.Context, opts ...HistoryOption) ([]Event, error) {
	h := historyQuery{limit: -1}
	for _, opt := range opts {
		opt(&h)
	}
	return fromMetadata(ctx, t, h.run)
}

// Timeline returns an event for each time that main moved, newest first. These are
// the states that [AsOf] can reach, each from its event's time on.
func (t *Table) Timeline(ctx context.Context) ([]Event, error) {
	return fromMetadata(ctx, t, func(meta *metadata.Table) ([]Event, error) {
		moves, err := movesOfMain(meta)
		if err != nil {
			return nil, err
		}
		events := make([]Event, len(moves))
		for i, m := range moves {
			events[len(moves)-1-i] = m.event()
		}
		return events, markRefs(meta, events)
	})
}

// fromMetadata answers a question from the table's latest metadata.
func fromMetadata[T any](ctx context.Context, t *Table, answer func(*metadata.Table) ([]T, error)) ([]T, error) {
	entry, err := t.Entry(ctx)
	if err != nil {
		return nil, err
	}
	found, err := answer(entry.Metadata)
	if err != nil {
		return nil, t.named(err)
	}
	return found, nil
}

func (h *historyQuery) run(meta *metadata.Table) (events []Event, err error) {
	keep := func(e Event) {
		if !slices.ContainsFunc(h.tests, func(passes func(*Event) bool) bool { return !passes(&e) }) {
			events = append(events, e)
		}
	}
	var line map[int64]bool
	if h.branch != "" {
		if line, err = lineOf(meta, h.branch); err != nil {
			return nil, err
		}
	}
	for snap, err := range meta.Snapshots() {
		if err != nil {
			return nil, err
		}
		if line == nil || line[snap.ID] {
			keep(eventOf(snap))
		}
	}
	if h.branch == "" || h.branch == metadata.Main {
		moves, err := movesOfMain(meta)
		if err != nil {
			return nil, err
		}
		for _, m := range moves {
			if m.operation != "" {
				keep(m.event())
			}
		}
	}
	slices.Reverse(events)
	slices.SortStableFunc(events, func(a, b Event) int { return b.Time.Compare(a.Time) })
	if h.limit >= 0 {
		events = events[:min(h.limit, len(events))]
	}
	return events, markRefs(meta, events)
}

// lineOf returns the snapshots that a branch or tag descends from.
func lineOf(meta *metadata.Table, name string) (map[int64]bool, error) {
	line := map[int64]bool{}
	ref, exists := meta.Refs[name]
	if !exists {
		return line, checkRef(meta, metadata.Branch, name)
	}
	for snap, err := range meta.Ancestors(ref.SnapshotID) {
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", ref.Type, name, err)
		}
		line[snap.ID] = true
	}
	return line, nil
}

// markRefs sets OnMain, and gives each ref to the newest event of its snapshot.
func markRefs(meta *metadata.Table, newestFirst []Event) error {
	onMain, err := lineOf(meta, metadata.Main)
	refs := refsBySnapshot(meta)
	for i := range newestFirst {
		e := &newestFirst[i]
		e.OnMain, e.Refs = onMain[e.SnapshotID], refs[e.SnapshotID]
		delete(refs, e.SnapshotID)
	}
	return err
}

// A move is an entry of the snapshot log.
type move struct {
	time      time.Time
	from      int64
	to        *metadata.Snapshot
	operation string // empty if the commit that made the snapshot moved main to it
}

func (m move) event() Event {
	e := eventOf(m.to)
	if e.Time = m.time; m.operation == "" {
		return e
	}
	return Event{SnapshotID: e.SnapshotID, FromID: m.from, Time: m.time, Operation: m.operation, TotalRows: e.TotalRows}
}

// movesOfMain returns the moves to snapshots that have not expired, oldest first.
//
// The format does not say why main moved. But every engine logs a new snapshot at
// the snapshot's own time, and a move to an older one at the time of the move.
func movesOfMain(meta *metadata.Table) ([]move, error) {
	log, err := meta.SnapshotLog()
	if err != nil {
		return nil, err
	}
	moves, seen := make([]move, 0, len(log)), make(map[int64]bool, len(log))
	for _, entry := range log {
		if !meta.HasSnapshot(entry.SnapshotID) {
			continue
		}
		m := move{time: time.UnixMilli(entry.TimestampMs).UTC()}
		if m.to, err = meta.Snapshot(entry.SnapshotID); err != nil {
			return nil, err
		}
		if len(moves) > 0 {
			last := moves[len(moves)-1]
			switch m.from = last.to.ID; {
			case m.from == m.to.ID: // Java logs a change to main's retention
				continue
			case seen[m.to.ID] || !descends(meta, m.to, last.to):
				m.operation = OperationRollback
			case m.time.After(m.to.Time()) && m.time.After(last.time):
				m.operation = OperationPublish
			}
		}
		moves, seen[m.to.ID] = append(moves, m), true
	}
	return moves, nil
}

// descends gives the benefit of the doubt to a later snapshot whose parents have expired.
func descends(meta *metadata.Table, snap, from *metadata.Snapshot) bool {
	for ancestor, err := range meta.Ancestors(snap.ID) {
		switch {
		case err != nil || ancestor.SequenceNumber < from.SequenceNumber:
			return false
		case ancestor.ID == from.ID:
			return true
		}
	}
	return snap.TimestampMs >= from.TimestampMs
}
