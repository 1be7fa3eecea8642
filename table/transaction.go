package table

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// A Tx gathers the changes of [Table.Transact]. It is safe for concurrent use.
type Tx struct {
	table    *Table
	ctx      context.Context
	base     *catalog.Entry // the table as the transaction found it
	settings writeSettings
	files    *storage.Batch // its data files, which outlast attempts

	mu       sync.Mutex
	ops      []operation
	onCommit []func(Commit)
	onEnd    []func()
	err      error // of the first change that failed, or errEnded
	// draft states the first drafted of ops against base, so that a change can
	// build on those before it. It is never committed.
	draft   *attempt
	drafted int

	ticket
	result Commit // of the latest attempt
}

// An operation is a change whose data files have been written, and which can be
// stated anew against any later version of the table.
type operation interface {
	apply(a *attempt, tx *Tx) error
}

var errEnded = errors.New("the transaction has ended")

// Transact commits the changes that do makes, all together or not at all. If do
// or any of its changes fails, nothing is committed. It calls do at most once: a
// commit that loses a race is tried again with the files already written.
func (t *Table) Transact(ctx context.Context, do func(tx *Tx) error, opts ...WriteOption) error {
	_, err := t.transact(ctx, opts, do)
	return err
}

// Write is [Table.Transact] for a caller that wants the [Commit], even that of a
// repeated [Batch], for which do is not called.
func (t *Table) Write(ctx context.Context, do func(tx *Tx) error, opts ...WriteOption) (Commit, error) {
	return t.transact(ctx, opts, do)
}

func (t *Table) transact(ctx context.Context, opts []WriteOption, do func(tx *Tx) error) (Commit, error) {
	if t.file != nil {
		return Commit{}, t.named(ErrReadOnly)
	}
	base, err := t.Entry(ctx)
	if err != nil {
		return Commit{}, err
	}
	return t.transactOn(ctx, base, opts, do)
}

func (t *Table) transactOn(ctx context.Context, base *catalog.Entry, opts []WriteOption, do func(tx *Tx) error) (Commit, error) {
	ctx, report := t.observeWrite(ctx)
	tx := &Tx{table: t, ctx: ctx, base: base, files: storage.NewBatch(ctx, base.Files.Store)}
	keepFiles := false
	tx.draft = newAttempt(ctx, base)
	defer func() {
		for _, free := range tx.onEnd {
			free()
		}
		if tx.draft.batch.Discard(); !keepFiles {
			tx.files.Discard()
		}
	}()
	err := tx.run(opts, do)
	err = cmp.Or(t.expiredUnder(ctx, base, tx, err), err)
	keepFiles = !tx.settings.dryRun && (err == nil || errors.Is(err, catalog.ErrUnknown))

	var commit Commit
	if err == nil {
		commit = tx.result
	} else if repeat, ok := errors.AsType[*repeatError](err); ok {
		commit, err = Commit{SnapshotID: repeat.SnapshotID, Repeat: true}, nil
	}
	if report(commit, err); err != nil {
		return Commit{}, err
	}
	for _, notify := range tx.onCommit {
		notify(commit)
	}
	return commit, nil
}

func (tx *Tx) run(opts []WriteOption, do func(tx *Tx) error) (err error) {
	t := tx.table
	if tx.settings, err = t.writeSettings(tx.base.Metadata, opts); err == nil {
		// The attempt checks again. This spares a repeat the writing of its rows.
		_, err = tx.nextRecord(tx.base.Metadata)
	}
	if err != nil {
		return t.named(err)
	}
	err = do(tx)
	tx.mu.Lock()
	if err == nil {
		err = tx.err
	}
	tx.err = errEnded
	tx.mu.Unlock()
	if err != nil || len(tx.ops) == 0 && tx.settings.batch == nil && !tx.creates() {
		return err
	}
	if tx.settings.dryRun {
		_, err := tx.metadata()
		tx.result.SnapshotID = 0
		return t.named(err)
	}
	return t.queue.submit(tx)
}

// metadata returns the table as the changes so far leave it, but for the rows of
// the latest ones.
func (tx *Tx) metadata() (*metadata.Table, error) {
	return inDraft(tx.ctx, tx, (*attempt).metadata)
}

// view returns the branch as the changes so far leave it.
func (tx *Tx) view(ctx context.Context) (view, error) {
	return inDraft(ctx, tx, func(a *attempt) (view, error) { return a.view(tx) })
}

// inDraft brings the draft up to date, and looks at it.
func inDraft[T any](ctx context.Context, tx *Tx, look func(a *attempt) (T, error)) (seen T, err error) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	for tx.draft.ctx = ctx; tx.drafted < len(tx.ops); tx.drafted++ {
		if err := tx.ops[tx.drafted].apply(tx.draft, tx); err != nil {
			return seen, err
		}
	}
	return look(tx.draft)
}

// try adds op and applies it at once, so that the caller learns of a refusal, its
// names are bound to the table that the caller saw, and its long work is done
// outside the commit loop.
func (tx *Tx) try(ctx context.Context, op operation) error {
	if err := tx.change(func() (operation, error) { return op, ctx.Err() }); err != nil {
		return err
	}
	return tx.change(func() (operation, error) {
		_, err := inDraft(ctx, tx, (*attempt).metadata)
		return nil, err
	})
}

// A step is an operation that has nothing to prepare.
type step func(a *attempt, tx *Tx) error

func (s step) apply(a *attempt, tx *Tx) error { return s(a, tx) }

// commitStep commits one step alone. The attempt's draft is then the latest metadata.
func (t *Table) commitStep(ctx context.Context, opts []WriteOption, s step) (Commit, error) {
	return t.transact(ctx, opts, func(tx *Tx) error {
		return tx.change(func() (operation, error) { return s, nil })
	})
}

func (tx *Tx) creates() bool { return tx.base.Location == "" }

// change adds the operation that prepare returns, unless that is nil. A failure
// dooms the transaction, even if the caller ignores it.
func (tx *Tx) change(prepare func() (operation, error)) error {
	tx.mu.Lock()
	err := tx.err
	tx.mu.Unlock()
	if err != nil {
		return err
	}
	op, err := prepare()

	tx.mu.Lock()
	defer tx.mu.Unlock()
	switch {
	case tx.err != nil:
	case err != nil:
		tx.err = tx.table.named(err)
	case op != nil:
		tx.ops = append(tx.ops, op)
	}
	return tx.err
}

// apply states the whole transaction in an attempt.
func (tx *Tx) apply(a *attempt) error {
	if err := checkRef(a.base.Metadata, metadata.Branch, tx.settings.branch); err != nil {
		return err
	}
	record, err := tx.recordIn(a)
	if err != nil {
		return err
	}
	tx.result = Commit{}
	for _, op := range tx.ops {
		if err := op.apply(a, tx); err != nil {
			return err
		}
	}
	if record == nil {
		return nil
	}
	// Even a batch without rows gets a snapshot, so that a rollback covers it.
	next, err := a.snapshotFor(tx)
	if err == nil {
		next.records[tx.settings.batch.Writer] = *record
	}
	return err
}

// atEnd has free called once no attempt is left, whatever the outcome.
func (tx *Tx) atEnd(free func()) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.onEnd = append(tx.onEnd, free)
}

// OnCommit has notify called once the transaction is durable, before
// [Table.Transact] returns.
func (tx *Tx) OnCommit(notify func(Commit)) {
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.onCommit = append(tx.onCommit, notify)
}

// Schema returns the table's schema as the transaction's changes so far leave it.
func (tx *Tx) Schema() (*schema.Schema, error) {
	meta, err := tx.metadata()
	if err != nil {
		return nil, err
	}
	return meta.Schema(), nil
}

// IsDryRun reports whether the transaction has the option [DryRun].
func (tx *Tx) IsDryRun() bool { return tx.settings.dryRun }
