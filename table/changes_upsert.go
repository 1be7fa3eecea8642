package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

// ErrOrderLost refuses to guess which of a key's rows is the latest.
var ErrOrderLost = errors.New("the source's files have been rewritten, or its first commits have expired, so nothing tells the order of its rows")

// UpsertChanges upserts the rows that were inserted into source since the last call,
// oldest first, and so keeps a "latest" table from a "history" table. Its position
// commits with the rows, so calls may fail, repeat or overlap. A [Consumer] of the
// source follows that position, for expiry to see.
//
// Deleting rows from the source deletes none here, so that history can be trimmed:
// remove a key by a row that Merge.DeleteWhen picks. Columns that only the source has
// are not read. Without Merge.LatestBy, a first call fails with [ErrOrderLost] if
// the source no longer tells which of a key's rows came last. If the position is lost,
// it fails with [ErrPositionLost], or with [Force] starts again from all the source's rows.
func (t *Table) UpsertChanges(ctx context.Context, source *Table, how Merge, opts ...WriteOption) (Commit, error) {
	for {
		f, err := t.newFeed(ctx, source, opts)
		if err != nil {
			return Commit{}, err
		}
		commit, err := f.apply(ctx, how, opts)
		if !errors.Is(err, ErrFenced) { // else another call got ahead, and this one goes on from there
			return commit, err
		}
	}
}

// A feed is the commits of a source that a target has yet to take.
type feed struct {
	source, target *Table
	query          *changeQuery
	settings       writeSettings
	writer         string
	last           *storedRecord // nil before the first run
	ownsOrder      bool          // in the target, OrderColumn is plain data
	unordered      bool          // nothing tells which of two rows came later
}

func (t *Table) newFeed(ctx context.Context, source *Table, opts []WriteOption) (*feed, error) {
	entry, err := t.Entry(ctx)
	if err != nil {
		return nil, err
	}
	if source == nil {
		return nil, t.named(errors.New("the source of changes is nil"))
	}
	own := entry.Metadata.Schema()
	_, err = schema.Member(own, own.Fields(), OrderColumn)
	f := &feed{source: source, target: t, ownsOrder: err == nil}
	if f.query, err = source.Changes(Point{}, Point{}).resolve(ctx); err != nil {
		return nil, err
	}
	f.query.budget = max(t.settings.budget/4, 1) // the upsert takes the rest
	return f, t.named(f.findPosition(entry.Metadata, opts))
}

func (f *feed) findPosition(meta *metadata.Table, opts []WriteOption) (err error) {
	from := f.query.entry.Metadata
	switch f.settings, err = f.target.writeSettings(meta, opts); {
	case err != nil:
		return err
	case f.settings.batch != nil || f.settings.follows != nil:
		return errors.New("an upsert from changes numbers its own batches")
	case from.UUID == "":
		return fmt.Errorf("its source %s has no UUID to be known by; upgrade that to format version 2", f.source.Name())
	case from.UUID == meta.UUID:
		return errors.New("it cannot take changes from itself")
	}
	f.writer = "changes:" + from.UUID // which outlasts a rename
	if f.last, err = lastRecord(meta, f.settings.branch, f.writer); err != nil || f.last == nil {
		return err
	}
	id, err := strconv.ParseInt(f.last.Checkpoint, 10, 64)
	if err == nil {
		f.query.from, _, err = positionOnMain(from, id)
	}
	if err != nil && (!f.settings.force || !errors.Is(err, ErrPositionLost)) {
		return fmt.Errorf("changes of %s: %w", f.source.Name(), err)
	}
	return nil
}

func (f *feed) apply(ctx context.Context, how Merge, opts []WriteOption) (Commit, error) {
	from, to := f.query.from, f.query.snapshot
	switch {
	case to == nil:
		return Commit{}, nil
	case from != nil && from.ID == to.ID:
		return Commit{}, f.hold(ctx, to)
	}
	if f.unordered = from == nil && how.LatestBy == "" && !filesKeepOrder(f.query.entry.Metadata, to); f.unordered && f.bringsDeletes(how) {
		return Commit{}, f.target.named(ErrOrderLost)
	}
	next := []WriteOption{Batch(f.writer, 1, strconv.FormatInt(to.ID, 10))}
	if f.last != nil {
		next = []WriteOption{Batch(f.writer, f.last.Batch+1, strconv.FormatInt(to.ID, 10)), Follows(f.last.Checkpoint)}
	}
	commit, err := f.target.transact(ctx, slices.Concat(opts, next), func(tx *Tx) error {
		if err := tx.Upsert(ctx, f.rows, how); err != nil {
			return err
		}
		// Whichever way the commit ends, the consumer must not be past the position.
		if from == nil {
			return f.hold(ctx, to)
		}
		return f.hold(ctx, from)
	})
	if f.unordered && errors.Is(err, ErrDuplicateKey) {
		err = fmt.Errorf("%w, and %w", err, ErrOrderLost)
	}
	if err != nil {
		return Commit{}, err
	}
	if err := f.hold(ctx, to); err != nil {
		f.target.settings.logger.WarnContext(ctx, "the source's consumer stays behind until the next upsert", "error", err)
	}
	return commit, nil
}

// filesKeepOrder tells whether all of a snapshot's rows are still in the files of the
// commits that brought them.
func filesKeepOrder(meta *metadata.Table, head *metadata.Snapshot) bool {
	for snap, err := range meta.Ancestors(head.ID) {
		if err != nil || summaryNumber(snap, "deleted-data-files", 0) > 0 && summaryNumber(snap, "added-data-files", 0) > 0 {
			return false
		}
		if isFirstCommit(snap) {
			return true
		}
	}
	return false
}

// bringsDeletes tells whether the upsert would take rows in order without being asked to.
func (f *feed) bringsDeletes(how Merge) bool {
	has := func(name string) bool { _, found := f.query.schema.FindFieldByName(name); return found }
	return (how.DeleteWhen.expr != nil || has(ChangeColumn)) && (f.ownsOrder || !has(OrderColumn))
}

// hold puts the target's consumer at a snapshot of the source, even an earlier one.
func (f *feed) hold(ctx context.Context, at *metadata.Snapshot) error {
	if f.settings.dryRun || f.source.file != nil {
		return nil
	}
	name := "upsert:" + f.target.Name()
	if f.settings.branch != metadata.Main {
		name += "@" + f.settings.branch
	}
	_, err := f.source.commitStep(ctx, []WriteOption{onMain}, func(a *attempt, _ *Tx) error {
		meta, err := a.metadata()
		if err != nil {
			return err
		}
		if id, err := storedPosition(meta, name); err != nil || id != at.ID {
			a.placeConsumer(name, at.ID)
		}
		return nil
	})
	return err
}
