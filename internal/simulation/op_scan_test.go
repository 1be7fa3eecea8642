package simulation

import (
	"context"
	"fmt"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// scan reads the latest rows, or else those of a snapshot that point should reach.
type scan struct {
	point    []table.ScanOption
	snapshot int64
}

func scanLatest(c *client) { c.do(scan{}) }

// scanPast travels to a version that moved main, by its snapshot or by its time.
func scanPast(c *client) {
	history := c.lake.history()
	n := 1 + c.rand.IntN(len(history)-1)
	for n > 1 && history[n].head == history[n-1].head {
		n--
	}
	point := table.AtSnapshot(history[n].head)
	if c.rand.IntN(2) == 0 {
		point = table.AsOf(history[n].at)
	}
	c.do(scan{[]table.ScanOption{point}, history[n].head})
}

func (op scan) String() string { return fmt.Sprintf("{past: %t}", op.point != nil) }

func (op scan) run(ctx context.Context, s *session) (reply, error) {
	t, err := s.table(ctx)
	if err != nil {
		return reply{}, err
	}
	found, err := readRows(ctx, t.Scan(op.point...))
	return reply{answer: fmt.Sprint(found)}, err
}

func (op scan) apply(m *model) string {
	if op.point != nil {
		return fmt.Sprint(m.snapshots[op.snapshot])
	}
	return fmt.Sprint(m.branches[metadata.Main].rows)
}
