package table

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// An operation is a change whose data files have been written, and which can be
// stated anew against any later version of the table.
type operation interface {
	// apply states the change in an attempt.
	apply(a *attempt) error
	// ready waits until the operation's own files are durable.
	ready() error
}

// commit is the one commit loop. Each attempt states ops against the latest
// metadata, which costs a manifest and a list but no data, and asks the catalog
// to swap. Only a refusal that is certain leads to another attempt.
func (t *Table) commit(ctx context.Context, base *catalog.Entry, ops ...operation) error {
	retry, err := newBackoff(base.Metadata)
	if err != nil {
		return err
	}
	for {
		err := t.tryCommit(ctx, base, ops)
		if !errors.Is(err, catalog.ErrConflict) {
			return err
		}
		t.settings.logger.DebugContext(ctx, "commit lost a race", "table", t.Name(), "cause", err)
		if stop := retry.wait(ctx); stop != nil {
			return fmt.Errorf("%w; %w", err, stop)
		}
		if base, err = t.Entry(ctx); err != nil {
			return err
		}
	}
}

func (t *Table) tryCommit(ctx context.Context, base *catalog.Entry, ops []operation) (err error) {
	a := &attempt{ctx: ctx, base: base, batch: storage.NewBatch(ctx, base.Files.Store)}
	defer func() {
		if err != nil && !errors.Is(err, catalog.ErrUnknown) {
			a.batch.Discard()
		}
	}()
	for _, op := range ops {
		if err := op.apply(a); err != nil {
			return err
		}
	}
	a.change.Ready = func() error {
		for _, op := range ops {
			if err := op.ready(); err != nil {
				return err
			}
		}
		return a.batch.Wait()
	}
	_, err = t.catalog.Commit(ctx, base, a.change)
	return err
}

// An attempt gathers what one try at a commit assumes and changes.
type attempt struct {
	ctx    context.Context
	base   *catalog.Entry
	batch  *storage.Batch // the manifests and lists, which no later attempt uses
	change catalog.Change
}

func (a *attempt) require(requirements ...metadata.Requirement) {
	a.change.Requirements = append(a.change.Requirements, requirements...)
}

// addSnapshot moves a branch to a new snapshot, and returns its ID.
func (a *attempt) addSnapshot(branch string, change snapshot.Change) (int64, error) {
	meta := a.base.Metadata
	parent, err := meta.Head(branch)
	if err != nil {
		return 0, err
	}
	next, err := snapshot.Next(a.ctx, a.base.Files, a.batch, meta, parent, snapshot.NewID(meta), change)
	if err != nil {
		return 0, err
	}
	a.require(metadata.AssertRefSnapshotID{Ref: branch, SnapshotID: next.ParentID})
	a.change.Updates = append(a.change.Updates,
		metadata.AddSnapshot{Snapshot: next}, metadata.SetSnapshotRef{Name: branch, SnapshotID: next.ID})
	return next.ID, nil
}

// checkSchema refuses files in an earlier schema if the table has since come to
// require a value that they may lack. Field IDs take care of every other change.
func (a *attempt) checkSchema(written *schema.Schema) error {
	current := a.base.Metadata.Schema()
	a.require(metadata.AssertCurrentSchemaID{SchemaID: current.ID})
	if current.ID == written.ID {
		return nil
	}
	return checkRequired(current.Fields(), written)
}

func checkRequired(fields []schema.Field, written *schema.Schema) error {
	for _, f := range fields {
		old, existed := written.FindFieldByID(f.ID)
		if f.Required && (!existed || !old.Required) {
			return fmt.Errorf("column %q became required while the rows were being written; write them again", f.Name)
		}
		if existed {
			if err := checkRequired(schema.Children(f.Type), written); err != nil {
				return err
			}
		}
	}
	return nil
}

// backoff spaces the attempts of one commit.
type backoff struct {
	next, longest time.Duration
	deadline      time.Time
}

func newBackoff(meta *metadata.Table) (*backoff, error) {
	first, err1 := metadata.CommitMinWaitMs.Get(meta.Properties)
	longest, err2 := metadata.CommitMaxWaitMs.Get(meta.Properties)
	total, err3 := metadata.CommitTotalTimeoutMs.Get(meta.Properties)
	return &backoff{milliseconds(first), milliseconds(longest), time.Now().Add(milliseconds(total))}, errors.Join(err1, err2, err3)
}

func milliseconds(n int64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(n, century.Milliseconds())) * time.Millisecond
}

func (b *backoff) wait(ctx context.Context) error {
	pause := rand.N(min(b.next, b.longest) + 1)
	if time.Until(b.deadline) < pause {
		return fmt.Errorf("gave up after %s", metadata.CommitTotalTimeoutMs.Key)
	}
	b.next = min(2*b.next, b.longest)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
