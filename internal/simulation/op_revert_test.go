package simulation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// recentCommits returns some of main's latest snapshots, newest first.
func (c *client) recentCommits() (*model, []int64) {
	v := c.lake.history()[c.lake.now()]
	line := v.ancestry(v.head)
	return v.model, line[:min(len(line), 6)]
}

// revert notes that it was declined, which the model allows only for a reason.
type revert struct {
	snapshot int64
	declined *bool
}

const declined = "declined"

func revertCommit(c *client) {
	_, recent := c.recentCommits()
	c.do(revert{recent[c.rand.IntN(len(recent))], new(bool)})
}

func (op revert) run(ctx context.Context, s *session) (reply, error) {
	t, err := s.table(ctx)
	if err != nil {
		return reply{}, err
	}
	commit, err := t.Revert(ctx, op.snapshot)
	if *op.declined = commit.Repeat || errors.Is(err, metadata.ErrConflict) || err != nil && strings.Contains(err.Error(), "not in the history"); *op.declined {
		return reply{answer: declined}, nil
	}
	return reply{snapshot: commit.SnapshotID}, err
}

func (op revert) apply(m *model) string {
	line := m.ancestry(m.heads[metadata.Main])
	at := slices.Index(line, op.snapshot)
	if at < 0 || *op.declined && slices.ContainsFunc(line[:at+1], func(id int64) bool { return !m.kept[id] }) {
		return declined
	}
	undo := between(m.snapshots[op.snapshot], m.snapshots[m.parents[op.snapshot]])
	changedSince := slices.ContainsFunc(line[:at], func(id int64) bool {
		_, fits := undo.on(m.snapshots[id])
		return !fits || m.edits[id] == "overwrite" && len(undo.added) > 0 // which said what rows belong there
	})
	next, fits := undo.on(m.main())
	if !fits || changedSince && *op.declined {
		return declined
	}
	m.setMain(next)
	return ""
}

// changes reads what happened between two snapshots, and applies it to the first.
type changes struct {
	from, to int64
	before   rows
}

func readChanges(c *client) {
	m, recent := c.recentCommits()
	from := c.rand.IntN(len(recent))
	c.do(changes{recent[from], recent[c.rand.IntN(from+1)], m.snapshots[recent[from]]})
}

func (op changes) run(ctx context.Context, s *session) (reply, error) {
	t, err := s.table(ctx)
	if err != nil {
		return reply{}, err
	}
	state, count := maps.Clone(op.before), 0
	for change, err := range table.ReadChanges[row](ctx, t.Changes(table.AtSnapshot(op.from), table.AtSnapshot(op.to))) {
		r := change.Row
		_, present := state[r.Key]
		switch count++; {
		case err != nil:
			return reply{}, err
		case change.Deleted && state.holds(r.Key, r.Value):
			delete(state, r.Key)
		case !change.Deleted && !present:
			state[r.Key] = r.Value
		default:
			return reply{}, fmt.Errorf("%v does not apply", change)
		}
	}
	return reply{answer: fmt.Sprint(count, state)}, nil
}

func (op changes) apply(m *model) string {
	net := between(op.before, m.snapshots[op.to])
	return fmt.Sprint(len(net.removed)+len(net.added), m.snapshots[op.to])
}
