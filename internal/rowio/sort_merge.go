package rowio

import (
	"bytes"
	"iter"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/parallel"
)

// merge yields the rows of runs in order. One goroutine compares keys and decides
// where each batch's rows come from, and every core copies them.
func (s *Sorter) merge(runs []*run) iter.Seq2[arrow.RecordBatch, error] {
	if len(runs) == 1 && runs[0].rows != nil {
		return parallel.Values([]arrow.RecordBatch{runs[0].rows})
	}
	return parallel.Map(s.ctx, func(yield func(*mergePlan, error) bool) {
		t, err := s.newTournament(runs)
		for err == nil && t.winner() != nil {
			var plan *mergePlan
			if plan, err = t.plan(s.limits.merged); err == nil && !yield(plan, nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}, (*mergePlan).batch)
}

// A mergePlan is a batch to be. Each pick takes the next row of that range.
type mergePlan struct {
	ranges []rowRange
	picks  []int32
}

func (p *mergePlan) batch() (arrow.RecordBatch, error) {
	if r := p.ranges[0]; len(p.ranges) == 1 {
		return r.batch.NewSlice(int64(r.from), int64(r.to)), nil
	}
	b, err := concatenate(p.ranges)
	if err != nil {
		return nil, err
	}
	next := make([]int32, len(p.ranges))
	for i, r := range p.ranges[:len(p.ranges)-1] {
		next[i+1] = next[i] + int32(r.to-r.from)
	}
	for i, pick := range p.picks {
		p.picks[i] = next[pick]
		next[pick]++
	}
	return column.TakeBatch(b, p.picks), nil
}

// A cursor is the next row of a run.
type cursor struct {
	words [2]uint64 // the start of key, which settles most comparisons
	key   []byte
	run   int // its place among the runs, which breaks ties

	nextBlock func() (arrow.RecordBatch, error)
	block     arrow.RecordBatch // nil once the run has ended
	keys      *array.Binary
	row       int
	rowBytes  int // the block's mean

	plan *mergePlan // the last to take a row of this block
	pick int32      // its range there
}

func (c *cursor) moveTo(row int) (err error) {
	if c.block == nil || row == c.keys.Len() {
		if c.block, err = c.nextBlock(); c.block == nil {
			return err
		}
		c.keys, c.plan, row = c.block.Column(int(c.block.NumCols())-1).(*array.Binary), nil, 0
		c.rowBytes = sizeOf(c.block, 0, c.keys.Len()) / c.keys.Len()
	}
	c.row, c.key = row, c.keys.Value(row)
	c.words = [2]uint64{wordOf(c.key), wordOf(c.key[min(wordBytes, len(c.key)):])}
	return nil
}

// earlier returns the cursor whose row comes first, and a in a tie. Either may be nil.
func earlier(a, b *cursor) *cursor {
	var swap bool
	switch {
	case a == nil || b == nil:
		swap = a == nil
	case a.words[0] != b.words[0]:
		swap = b.words[0] < a.words[0]
	case a.words[1] != b.words[1]:
		swap = b.words[1] < a.words[1]
	default:
		swap = goesOn(a.words[1]) && bytes.Compare(b.key, a.key) < 0
	}
	if swap {
		return b
	}
	return a
}

// A tournament is a binary tree with its root at 1. Its second half holds the
// cursors of the runs, and every other node the earlier of its two children.
type tournament []*cursor

func (s *Sorter) newTournament(runs []*run) (tournament, error) {
	t := make(tournament, 2<<bits.Len(uint(max(len(runs)-1, 0))))
	for i, r := range runs {
		if err := t.move(&cursor{run: i, nextBlock: s.open(r)}, 0); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t tournament) winner() *cursor { return t[1] }

// move takes a cursor to a row, and plays its matches again.
func (t tournament) move(c *cursor, row int) error {
	err, node := c.moveTo(row), len(t)/2+c.run
	if t[node] = c; c.block == nil {
		t[node] = nil
	}
	for node /= 2; node > 0; node /= 2 {
		t[node] = earlier(t[2*node], t[2*node+1])
	}
	return err
}

// leads reports whether the rest of the winner's block comes before every other
// run, as it does when the input was in order.
func (t tournament) leads(c *cursor) bool {
	last := c.keys.Value(c.keys.Len() - 1)
	for node := len(t)/2 + c.run; node > 1; node /= 2 {
		if rival := t[node^1]; rival != nil {
			if order := bytes.Compare(last, rival.key); order > 0 || order == 0 && rival.run < c.run {
				return false
			}
		}
	}
	return true
}

// plan takes the next rows, until they have about limit bytes.
func (t tournament) plan(limit int) (*mergePlan, error) {
	p := new(mergePlan)
	if c := t.winner(); t.leads(c) {
		p.ranges = []rowRange{{c.block, c.row, c.keys.Len()}}
		return p, t.move(c, c.keys.Len())
	}
	for size := 0; t.winner() != nil && size <= limit; {
		c := t.winner()
		if c.plan != p {
			c.plan, c.pick, p.ranges = p, int32(len(p.ranges)), append(p.ranges, rowRange{c.block, c.row, c.row})
		}
		p.picks, size = append(p.picks, c.pick), size+c.rowBytes
		p.ranges[c.pick].to++
		if err := t.move(c, c.row+1); err != nil {
			return nil, err
		}
	}
	return p, nil
}
