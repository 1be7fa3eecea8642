package simulation

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// batch copies a range of a writer's endless input, and has the range's end as its
// checkpoint. Replicas share the input, so a range written twice doubles keys.
type batch struct {
	writer   string
	number   int64
	from, to int64
	follows  bool // the batch before, which ended at from
}

func (op batch) position() position { return position{op.number, strconv.FormatInt(op.to, 10)} }

func (op batch) rows() (input []row) {
	for offset := op.from; offset < op.to; offset++ {
		input = append(input, row{fmt.Sprintf("%s@%d", op.writer, offset), offset})
	}
	return input
}

const fencedAt = "fenced at "

func (op batch) run(ctx context.Context, s *session) (reply, error) {
	t, err := s.table(ctx)
	if err != nil {
		return reply{}, err
	}
	options := []table.WriteOption{table.Batch(op.writer, op.number, op.position().checkpoint)}
	if op.follows {
		options = append(options, table.Follows(strconv.FormatInt(op.from, 10)))
	}
	commit, err := t.Append(ctx, table.Rows(op.rows()), options...)
	if fenced, ok := errors.AsType[*table.FencedError](err); ok {
		return reply{answer: fmt.Sprint(fencedAt, position{fenced.Last.Batch, fenced.Last.Checkpoint})}, nil
	}
	if commit.Repeat {
		return reply{answer: "repeat"}, err
	}
	return reply{snapshot: commit.SnapshotID}, err
}

func (op batch) apply(m *model) string {
	writers := m.branches[metadata.Main].writers
	switch last, started := writers[op.writer]; {
	case started && last == op.position():
		return "repeat"
	case started && last.batch != op.number-1, op.follows && last.checkpoint != strconv.FormatInt(op.from, 10):
		return fmt.Sprint(fencedAt, last)
	}
	writers[op.writer] = op.position()
	m.add(op.rows())
	return ""
}

// readCheckpoint asks where a writer stands.
type readCheckpoint struct {
	writer string
	found  *position
}

func (op readCheckpoint) run(ctx context.Context, s *session) (reply, error) {
	t, err := s.table(ctx)
	if err != nil {
		return reply{}, err
	}
	record, err := t.Writer(ctx, op.writer)
	if record != nil {
		*op.found = position{record.Batch, record.Checkpoint}
	}
	return reply{answer: fmt.Sprint(*op.found)}, err
}

func (op readCheckpoint) apply(m *model) string {
	return fmt.Sprint(m.branches[metadata.Main].writers[op.writer])
}

func (c *client) batchAfter(writer string, last position) batch {
	offset, _ := strconv.ParseInt(last.checkpoint, 10, 64) // no checkpoint is offset 0
	return batch{writer, last.batch + 1, offset, offset + 1 + c.rand.Int64N(2), last.batch > 0}
}

// writerState is what a replica of a writer has in memory, and loses with the power.
type writerState struct {
	session *session
	next    batch
}

// writeBatch is a step of a service: it resumes from the checkpoint when it starts
// or is fenced, and sends a batch again until it has an answer. It is stale
// whenever another client has written under the same name.
func writeBatch(c *client) {
	w := &c.writer
	if s := c.session(); w.session != s {
		resume := readCheckpoint{writerNames[c.rand.IntN(len(writerNames))], new(position)}
		if _, answered := c.do(resume); !answered {
			return
		}
		w.session = s
		w.next = c.batchAfter(resume.writer, *resume.found)
	}
	switch answer, answered := c.do(w.next); {
	case strings.HasPrefix(answer, fencedAt):
		w.session = nil
	case answered:
		w.next = c.batchAfter(w.next.writer, w.next.position())
	}
}
