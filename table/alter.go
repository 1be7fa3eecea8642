package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// Altered reports what [Table.Alter] did.
type Altered struct {
	// Before and After are the table without the changes and with them.
	Before, After *metadata.Table
}

// Changed is false if everything was already so, and nothing was committed.
func (a Altered) Changed() bool { return a.Before != a.After }

// Alter changes the table's columns, partitioning, sort order, properties or format
// version in one commit, which reads and writes no data file. Each change builds on
// those before it. One that is already so does nothing, and one that is unsafe
// refuses them all.
//
// If another writer commits first, the changes are worked out again. Should a name
// then mean another column than it did, Alter fails with [catalog.ErrConflict].
func (t *Table) Alter(ctx context.Context, changes ...Alteration) (Altered, error) {
	op := &alterOp{changes: changes}
	if _, err := t.transact(ctx, []WriteOption{onMain}, func(tx *Tx) error { return tx.try(ctx, op) }); err != nil {
		return Altered{}, err
	}
	return op.latest, nil
}

// Alter changes the table, as [Table.Alter] does. Rows that are appended after it
// have the new layout. Their files hold the IDs that it gave, so the transaction
// fails with [catalog.ErrConflict] if another writer uses those first.
func (tx *Tx) Alter(ctx context.Context, changes ...Alteration) error {
	return tx.try(ctx, &alterOp{changes: slices.Clone(changes)})
}

// alterOp makes its changes anew on each version of the table.
type alterOp struct {
	changes []Alteration
	// meant holds, for each change, the IDs of the columns that it named at the call.
	meant         [][]int
	first, latest Altered
}

func (op *alterOp) apply(a *attempt, tx *Tx) error {
	before, err := a.metadata()
	if err != nil {
		return err
	}
	d, err := newDesign(before)
	if err != nil {
		return err
	}
	d.zone = func() (*time.Location, error) { return tx.table.zone(before) }
	d.others = tx.table.others(a.ctx)
	for i, change := range op.changes {
		if change.make == nil {
			return errors.New("an alteration is empty")
		}
		if err := op.makeChange(d, i, tx.base.Metadata.LastColumnID); err != nil {
			return fmt.Errorf("cannot %s: %w", change.what, err)
		}
	}
	if err := d.state(a); err != nil {
		return err
	}
	after, err := a.metadata()
	if err != nil {
		return err
	}
	if op.latest = (Altered{before, after}); op.first.After == nil {
		op.first = op.latest
		return nil
	}
	later := tx.ops[slices.Index(tx.ops, operation(op)):]
	if slices.ContainsFunc(later, writesFiles) && !op.first.keepsIDsIn(after) {
		return fmt.Errorf("%w: another writer changed the table's layout while these rows were being written for a new one; write them again",
			catalog.ErrConflict)
	}
	return nil
}

func writesFiles(op operation) bool {
	_, alters := op.(*alterOp)
	return !alters
}

// makeChange makes change i. The columns past lastID are the transaction's own, so
// their IDs may differ from one attempt to the next.
func (op *alterOp) makeChange(d *design, i, lastID int) error {
	d.meant, d.forced = nil, op.changes[i].forced
	err := op.changes[i].make(d)
	if i == len(op.meant) {
		op.meant = append(op.meant, d.meant)
		return err
	}
	switch {
	case errors.Is(err, schema.ErrNoColumn):
		return fmt.Errorf("%w: the schema changed meanwhile: %w", catalog.ErrConflict, err)
	case err == nil && !slices.EqualFunc(op.meant[i], d.meant, func(then, now int) bool { return then == now || then > lastID && now > lastID }):
		return fmt.Errorf("%w: the schema changed meanwhile, and a name now means another column", catalog.ErrConflict)
	}
	return err
}

// keepsIDsIn reports whether the IDs that files got from a.After mean the same in meta.
func (a Altered) keepsIDsIn(meta *metadata.Table) bool {
	now := schema.NodesByID(meta.Schema())
	for _, n := range schema.Nodes(a.After.Schema()) {
		if same := now[n.ID]; n.ID > a.Before.LastColumnID && (same == nil || same.FullName != n.FullName || !same.Type.Equals(n.Type)) {
			return false
		}
	}
	spec, specErr := meta.SpecByID(a.After.Spec().ID())
	order, orderErr := meta.SortOrderByID(a.After.SortOrder().ID)
	return specErr == nil && orderErr == nil && partition.SameSpec(spec, a.After.Spec()) && partition.SameOrder(order, a.After.SortOrder())
}
