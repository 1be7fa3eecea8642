package simulation

import (
	"context"

	"github.com/lakekit/lakekit/table"
)

type plainAppend struct {
	rows     []row
	labelled bool // it then has a snapshot apart from the rest of its commit
}

func appendRows(c *client) { c.do(plainAppend{c.newRows(), c.rand.IntN(4) == 0}) }

func (op plainAppend) run(ctx context.Context, s *session) (reply, error) {
	t, err := s.table(ctx)
	if err != nil {
		return reply{}, err
	}
	var options []table.WriteOption
	if op.labelled {
		options = append(options, table.Label("kind", "labelled"))
	}
	commit, err := t.Append(ctx, table.Rows(op.rows), options...)
	return reply{snapshot: commit.SnapshotID}, err
}

func (op plainAppend) apply(m *model) string {
	m.add(op.rows)
	return ""
}
