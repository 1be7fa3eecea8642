package simulation

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// publish notes why it was refused. The model cannot see that the branch moved, and
// knows what rows an edit changed but not what others its filter would match.
type publish struct{ refusal *string }

const (
	branchMoved = "the branch moved"
	bothSides   = "both on the branch and on main"
	sameRows    = "others changed the same rows"
)

func publishBranch(c *client) { c.do(publish{new(string)}) }

func (op publish) String() string { return "{}" }
func (publish) leavesNoSnapshot() {}

func (op publish) run(ctx context.Context, s *session) (reply, error) {
	t, err := s.table(ctx)
	if err != nil {
		return reply{}, err
	}
	_, err = t.Publish(ctx, devBranch)
	if _, overlaps := errors.AsType[*table.RowConflictError](err); overlaps {
		*op.refusal = sameRows
	}
	for _, reason := range []string{branchMoved, bothSides} {
		if errors.Is(err, metadata.ErrConflict) && strings.Contains(err.Error(), reason) {
			*op.refusal = reason
		}
	}
	if *op.refusal != "" {
		return reply{answer: *op.refusal}, nil
	}
	return refAnswer(err)
}

// fork returns the last snapshot that main and the branch share, and those of each since.
func (p *past) fork() (base int64, onMain, onDev []int64) {
	onMain, onDev = p.ancestry(p.heads[metadata.Main]), p.ancestry(p.heads[devBranch])
	for i, id := range onDev {
		if j := slices.Index(onMain, id); j >= 0 {
			return id, onMain[:j], onDev[:i]
		}
	}
	return 0, onMain, onDev
}

func (op publish) apply(m *model) string {
	dev, exists := m.branches[devBranch]
	baseID, onMain, onDev := m.fork()
	main, base := m.branches[metadata.Main], m.states[baseID]
	switch {
	case !exists:
		return noRef
	case *op.refusal == branchMoved:
		return branchMoved
	case len(onDev) == 0:
		return ""
	case *op.refusal == sameRows && len(onMain) > 0 && slices.ContainsFunc(slices.Concat(onMain, onDev), func(id int64) bool { return m.edits[id] != "" }):
		return sameRows
	}
	writers := maps.Clone(main.writers)
	for writer, last := range dev.writers {
		if last == base.writers[writer] {
			continue
		}
		if main.writers[writer] != base.writers[writer] {
			return bothSides
		}
		writers[writer] = last
	}
	merged, fits := between(base.rows, dev.rows).on(main.rows)
	if !fits {
		return sameRows
	}
	m.branches[metadata.Main], m.branches[devBranch] = branch{merged, writers}, branch{merged, maps.Clone(writers)}
	return ""
}

// isReplay tells whether a snapshot is a step of a publish among made: main, with
// what the branch had done by some point.
func isReplay(held rows, made []*record, before *model) bool {
	if len(made) != 1 {
		return false
	}
	_, published := made[0].op.(publish)
	base, _, onDev := before.fork()
	return published && slices.ContainsFunc(onDev, func(id int64) bool {
		step, _ := between(before.snapshots[base], before.snapshots[id]).on(before.main())
		return maps.Equal(step, held)
	})
}
