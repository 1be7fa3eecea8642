package simulation

import (
	"context"
	"errors"

	"github.com/lakekit/lakekit/table"
)

// setProperty commits without a snapshot, so a rival's commit goes on top of it
// without being stated anew.
type setProperty struct{ key, value string }

func newProperty(c *client) setProperty {
	return setProperty{propertyPrefix + "owner", c.newRows()[0].Key}
}

func changeProperty(c *client) { c.do(newProperty(c)) }

func (setProperty) leavesNoSnapshot() {}

func (op setProperty) in(ctx context.Context, tx *table.Tx) error {
	return tx.Alter(ctx, table.SetProperties(map[string]string{op.key: op.value}))
}

func (op setProperty) run(ctx context.Context, s *session) (reply, error) {
	return transactIn(ctx, s, func(tx *table.Tx) error { return op.in(ctx, tx) })
}

func (op setProperty) apply(m *model) string {
	m.properties[op.key] = op.value
	return ""
}

// transaction makes two appends and sets a property.
type transaction struct {
	first, second []row
	property      setProperty
}

func transact(c *client) { c.do(transaction{c.newRows(), c.newRows(), newProperty(c)}) }

func (op transaction) run(ctx context.Context, s *session) (reply, error) {
	return transactIn(ctx, s, func(tx *table.Tx) error {
		return errors.Join(tx.Append(ctx, table.Rows(op.first)), op.property.in(ctx, tx), tx.Append(ctx, table.Rows(op.second)))
	})
}

func (op transaction) apply(m *model) string {
	m.add(op.first)
	m.add(op.second)
	return op.property.apply(m)
}

func transactIn(ctx context.Context, s *session, do func(tx *table.Tx) error) (r reply, err error) {
	t, err := s.table(ctx)
	if err != nil {
		return r, err
	}
	err = t.Transact(ctx, func(tx *table.Tx) error {
		tx.OnCommit(func(c table.Commit) { r.snapshot = c.SnapshotID })
		return do(tx)
	})
	return r, err
}
