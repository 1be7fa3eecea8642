package simulation

import (
	"context"
	"errors"
	"fmt"
	"maps"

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
