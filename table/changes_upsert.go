package table

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/column"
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

// spans returns the pairs of snapshots between which rows may have been inserted.
// Only appends share one: netting across commits would make the target's rows depend
// on when it was brought up to date.
func (f *feed) spans() (spans [][2]*metadata.Snapshot, err error) {
	q := f.query
	if q.from == nil {
		return [][2]*metadata.Snapshot{{nil, q.snapshot}}, nil
	}
	line, err := commitsBetween(q.entry.Metadata, q.from, q.snapshot)
	parent, appending := q.from, false
	for _, snap := range line {
		switch operation := snap.Operation(); {
		case operation == "append" && appending:
			spans[len(spans)-1][1] = snap
		case operation != "delete" && operation != "replace":
			spans = append(spans, [2]*metadata.Snapshot{parent, snap})
		}
		parent, appending = snap, snap.Operation() == "append"
	}
	return spans, err
}

// rows is the upsert's [Source].
func (f *feed) rows(ctx context.Context, offered *schema.Schema, _ *time.Location) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if err := f.read(ctx, offered, yielding(yield)); err != nil && !errors.Is(err, errStopped) {
			yield(nil, f.source.named(err))
		}
	}
}

func (f *feed) read(ctx context.Context, offered *schema.Schema, consume func(arrow.RecordBatch) error) error {
	q := f.query
	columns, fields := sharedColumns(q.schema, offered)
	// Rows that have an order, though all the same, apply as they come and may repeat a key.
	ordered := !f.ownsOrder && !f.unordered && !slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Name == OrderColumn })
	if ordered {
		fields = append(fields, arrow.Field{Name: OrderColumn, Type: arrow.BinaryTypes.Binary})
	}
	given := arrow.NewSchema(fields, nil)
	spans, err := f.spans()
	if err != nil {
		return err
	}
	for _, span := range spans {
		_, inserted, err := q.net(ctx, span[0], span[1], columns)
		if err != nil {
			return err
		}
		for b, err := range q.read(ctx, inserted, columns) {
			if err != nil {
				return err
			}
			arrays := b.Columns()
			if ordered {
				arrays = append(slices.Clip(arrays), column.Repeat(arrow.BinaryTypes.Binary, []byte{}, int(b.NumRows())))
			}
			b = array.NewRecordBatch(given, arrays, b.NumRows())
			err = consume(b)
			if b.Release(); err != nil {
				return err
			}
		}
	}
	return nil
}

// sharedColumns returns the columns of source that target has, and the same under
// target's names. Either table may have renamed one since they were alike.
func sharedColumns(source, target *schema.Schema) (*schema.Schema, []arrow.Field) {
	theirs, ours := source.Fields(), target.Fields()
	names := make([]string, len(theirs))
	match := func(their, our int, err error) {
		if err == nil && names[their] == "" && !slices.Contains(names, ours[our].Name) {
			names[their] = ours[our].Name
		}
	}
	for their, f := range theirs {
		if our := slices.IndexFunc(ours, func(other schema.Field) bool { return other.Name == f.Name }); our >= 0 {
			match(their, our, nil)
		}
	}
	for their, f := range theirs {
		our, err := schema.Member(target, ours, f.Name)
		match(their, our, err)
	}
	for our, f := range ours {
		their, err := schema.Member(source, theirs, f.Name)
		match(their, our, err)
	}
	var shared []schema.Field
	var renamed []arrow.Field
	for i, f := range schema.ToArrow(source).Fields() {
		if f.Name = names[i]; f.Name != "" {
			shared, renamed = append(shared, theirs[i]), append(renamed, arrow.Field{Name: f.Name, Type: f.Type, Nullable: f.Nullable})
		}
	}
	return iceberg.NewSchema(source.ID, shared...), renamed
}
