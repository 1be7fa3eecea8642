package simulation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// Clients share a few names, so that they meet.
const (
	devBranch = "dev"
	tagName   = "v1"
)

const noRef = "no such ref"

// refAnswer turns the refusal that the model predicts into an answer.
func refAnswer(err error) (reply, error) {
	if errors.Is(err, table.ErrNoRef) {
		return reply{answer: noRef}, nil
	}
	return reply{}, err
}

// point moves a ref to a snapshot that main has been at: a rollback for main, and
// otherwise the making or replacing of a branch or tag.
type point struct {
	name     string
	snapshot int64
	state    branch // what main held there
}

func (c *client) pointAtThePast(name string) {
	history := c.lake.history()
	v := history[len(history)-1-c.rand.IntN(min(len(history)-1, 6))]
	c.do(point{name, v.head, v.branches[metadata.Main]})
}

func rollBack(c *client)     { c.pointAtThePast(metadata.Main) }
func createBranch(c *client) { c.pointAtThePast(devBranch) }
func createTag(c *client)    { c.pointAtThePast(tagName) }

func (op point) String() string { return fmt.Sprintf("{%s to %v}", op.name, op.state) }
func (point) leavesNoSnapshot() {}

func (op point) run(ctx context.Context, s *session) (reply, error) {
	t, err := s.table(ctx)
	if err != nil {
		return reply{}, err
	}
	switch ref := (table.Ref{Name: op.name, At: table.AtSnapshot(op.snapshot), Replace: true}); op.name {
	case metadata.Main:
		_, err = t.Rollback(ctx, ref.At)
	case tagName:
		_, err = t.CreateTag(ctx, ref)
	default:
		_, err = t.CreateBranch(ctx, ref)
	}
	return reply{}, err
}

func (op point) apply(m *model) string {
	m.branches[op.name] = branch{op.state.rows, map[string]position{}}
	if op.name != tagName {
		maps.Copy(m.branches[op.name].writers, op.state.writers)
	}
	return ""
}

type dropDev struct{}

func dropBranch(c *client) { c.do(dropDev{}) }

func (dropDev) leavesNoSnapshot() {}

func (dropDev) run(ctx context.Context, s *session) (reply, error) {
	t, err := s.table(ctx)
	if err != nil {
		return reply{}, err
	}
	return refAnswer(t.DropBranch(ctx, devBranch))
}

func (dropDev) apply(m *model) string {
	if _, exists := m.branches[devBranch]; !exists {
		return noRef
	}
	delete(m.branches, devBranch)
	return ""
}

// onDev does on the branch what its operation would do on main.
type onDev struct{ operation }

func appendToBranch(c *client) { c.do(onDev{plainAppend{rows: c.newRows()}}) }

func writeBatchToBranch(c *client) {
	resume := readCheckpoint{writerNames[c.rand.IntN(len(writerNames))], new(position)}
	if answer, answered := c.do(onDev{resume}); answered && answer != noRef {
		c.do(onDev{c.batchAfter(resume.writer, *resume.found)})
	}
}

func (op onDev) run(ctx context.Context, s *session) (reply, error) {
	t, err := table.Open(ctx, s.Catalog, tableName, table.OnBranch(devBranch))
	if err != nil {
		return reply{}, err
	}
	there := &session{Process: s.Process}
	there.handle.Store(t)
	r, err := op.operation.run(ctx, there)
	if err != nil {
		return refAnswer(err)
	}
	return r, nil
}

func (op onDev) apply(m *model) string {
	if _, exists := m.branches[devBranch]; !exists {
		return noRef
	}
	swap := func() {
		m.branches[devBranch], m.branches[metadata.Main] = m.branches[metadata.Main], m.branches[devBranch]
	}
	swap()
	defer swap()
	return op.operation.apply(m)
}

// publish notes why it was refused, since the model knows rows and not commits:
// it cannot see that the branch moved, or that both sides loaded the same batch.
type publish struct{ refusal *string }

const (
	branchMoved = "the branch moved"
	bothSides   = "both on the branch and on main"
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
	for _, reason := range []string{branchMoved, bothSides} {
		if errors.Is(err, metadata.ErrConflict) && strings.Contains(err.Error(), reason) {
			*op.refusal = reason
			return reply{answer: reason}, nil
		}
	}
	return refAnswer(err)
}

func (op publish) apply(m *model) string {
	main := m.branches[metadata.Main]
	dev, exists := m.branches[devBranch]
	switch {
	case !exists:
		return noRef
	case *op.refusal == branchMoved:
		return branchMoved
	case !holdsMore(dev.rows, main.rows, "") && *op.refusal == "":
		return ""
	}
	merged := branch{maps.Clone(main.rows), maps.Clone(main.writers)}
	maps.Copy(merged.rows, dev.rows)
	for writer, last := range dev.writers {
		_, onMain := main.writers[writer]
		ahead := holdsMore(dev.rows, main.rows, writer+"@")
		if ahead && holdsMore(main.rows, dev.rows, writer+"@") || onMain && *op.refusal == bothSides {
			return bothSides
		}
		if ahead {
			merged.writers[writer] = last
		}
	}
	m.branches[metadata.Main], m.branches[devBranch] = merged, branch{merged.rows, maps.Clone(merged.writers)}
	return ""
}

// holdsMore tells whether a has a key with a prefix that b lacks.
func holdsMore(a, b rows, prefix string) bool {
	for key := range a {
		if _, shared := b[key]; !shared && strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}

// isReplay tells whether a snapshot may be a step of a publish among made: it has
// all that main had, and nothing that main does not end with.
func isReplay(held rows, made []*record, before, after *model) bool {
	if len(made) != 1 {
		return false
	}
	_, published := made[0].op.(publish)
	return published && !holdsMore(before.branches[metadata.Main].rows, held, "") && !holdsMore(held, after.branches[metadata.Main].rows, "")
}

// stageAndPublish has its branch replayed, or else fast-forwarded.
func stageAndPublish(mainMoves bool) func(c *client) {
	return func(c *client) {
		createBranch(c)
		writeBatchToBranch(c)
		if mainMoves {
			appendRows(c)
		}
		publishBranch(c)
	}
}

// reloadAfterRollback sends a batch, undoes it, and sends it again.
func reloadAfterRollback(c *client) {
	before, first := c.lake.history()[c.lake.now()], batch{writer: "w0", number: 1, to: 2}
	c.do(first)
	c.do(point{metadata.Main, before.head, before.branches[metadata.Main]})
	c.do(first)
}
