package aggregate

import (
	"context"
	"errors"
	"hash/maphash"
	"iter"
	"runtime"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/keys"
	"github.com/lakekit/lakekit/internal/parallel"
)

// errFull ends a pass that has outgrown the budget.
var errFull = errors.New("over budget")

// Up to four ranges are quicker to read one by one than to sort. More show by the
// passes tried, or by the cuts of one range. Sorting does not help a few large groups.
const mostTries, mostCuts, manyGroups = 5, 2, 16

type batches = iter.Seq2[arrow.RecordBatch, error]

// Run yields the answer, sorted by its groups, and ends at the first error. rows
// has the schema of Input, and must yield the same each time that it is ranged
// over. The answer's batches need no releasing.
func (q *Query) Run(ctx context.Context, rows iter.Seq2[arrow.RecordBatch, error], budget int64) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		var from key
		ends := []key{nil} // of the ranges still to do, the next one last
		maySort := true
		for shares, tries := uint64(1), 1; len(ends) > 0; tries++ {
			p := q.newPass(from, ends[len(ends)-1], shares, budget)
			switch err := p.readShares(ctx, rows); {
			case errors.Is(err, errFull) && p.groupCount() >= manyGroups && maySort && (tries > mostTries || len(ends) > mostCuts):
				if from, err = q.answerSorted(ctx, rows, from, budget, yield); err != nil {
					yield(nil, err)
				}
				if from == nil {
					return
				}
				ends, shares, maySort = []key{nil}, 1, false
			case errors.Is(err, errFull) && p.groupCount() > 1:
				ends, shares = append(ends, p.keyAt(p.groupCount()/2)), 1
			case errors.Is(err, errFull):
				shares *= 2
			case err != nil:
				yield(nil, err)
				return
			case p.answer(ctx, yield):
				from, ends, shares = p.to, ends[:len(ends)-1], 1
			default:
				return
			}
		}
	}
}

// A pass works out the groups whose keys are in [from, to). A nil key is no bound.
type pass struct {
	*Query
	from, to key
	budget   int64
	// Distinct values are counted in as many readings as there are shares.
	share, shares uint64
	seed          maphash.Seed

	index        keys.Index
	groupKeys    keyStore
	accumulators []accumulator
	seen         []distinctSet // by measure

	ids, firsts, groupOfID []int32 // scratch
}

func (q *Query) newPass(from, to key, shares uint64, budget int64) *pass {
	const leastBudget, mostBudget = 32 << 10, 32 << 30 // the latter keeps IDs within an int32
	p := &pass{Query: q, from: from, to: to, budget: min(max(budget, leastBudget), mostBudget), shares: shares, seed: maphash.MakeSeed()}
	p.groupKeys.width = len(q.groups)
	for _, m := range q.measures {
		p.accumulators = append(p.accumulators, m.start())
	}
	p.grow()
	return p
}

func (p *pass) groupCount() int {
	if len(p.groups) == 0 {
		return 1
	}
	return p.index.Len()
}

func (p *pass) grow() {
	for _, a := range p.accumulators {
		a.grow(onlyGroup + p.groupCount())
	}
}

func (p *pass) readShares(ctx context.Context, rows batches) error {
	// The chunks in flight get a quarter of the budget. A row takes up to
	// tableBytes for each column that is hashed.
	const tableBytes, leastRows, mostRows = 96, 128, 1 << 15
	hashed := 1 + 2*len(p.groups)
	for _, m := range p.measures {
		if m.distinct {
			hashed += 2
		}
	}
	chunkRows := min(max(p.budget/4/int64(2*runtime.GOMAXPROCS(0)*hashed*tableBytes), leastRows), mostRows)
	chunks := sync.Pool{New: func() any {
		return &chunk{
			keys: make([]arrow.Array, len(p.groups)), periods: make([][]int64, len(p.groups)),
			values: make([]arrow.Array, len(p.measures)), firsts: make([][]int32, len(p.measures)),
			distinct: make([]keys.Index, len(p.measures)),
		}
	}}
	for p.share = 0; p.share < p.shares; p.share++ {
		p.seen = make([]distinctSet, len(p.measures))
		for c, err := range parallel.Map(ctx, cut(rows, chunkRows), func(b arrow.RecordBatch) (*chunk, error) {
			c := chunks.Get().(*chunk)
			c.rows = b
			return c, p.prepare(c)
		}) {
			if err != nil {
				return err
			}
			p.add(c)
			c.rows.Release()
			chunks.Put(c)
			if p.full() {
				return errFull
			}
		}
	}
	p.seen = nil
	return nil
}

// full reports whether the pass holds too much, and a narrower one would hold less.
func (p *pass) full() bool {
	const fewValues = 64
	size, divisible := p.index.Size()+p.groupKeys.size(), p.groupCount() > 1
	for i, a := range p.accumulators {
		size += a.size() + 2*p.seen[i].index.Size() // all in one table, whose next growth doubles it
		divisible = divisible || p.seen[i].index.Len() > fewValues
	}
	// A third, since growth leaves garbage, which Go collects only once the heap has doubled.
	return divisible && size >= p.budget/3
}

// add adds a chunk to the groups.
func (p *pass) add(c *chunk) {
	if c.ids != nil {
		p.findGroups(c)
	}
	var others sync.WaitGroup
	defer others.Wait()
	for i := range p.measures {
		if i < len(p.measures)-1 {
			others.Go(func() { p.addTo(i, c) })
		} else {
			p.addTo(i, c)
		}
	}
}

// findGroups turns the chunk's own numbers into groups, and starts those that are new.
func (p *pass) findGroups(c *chunk) {
	p.ids = resized(p.ids, len(c.wanted))
	p.firsts = p.index.Assign(p.ids, c.keys, p.firsts[:0])
	p.groupKeys.add(cellsOf(c.keys), p.firsts)
	p.grow()
	groupOfID := resized(p.groupOfID, c.keyCount)
	clear(groupOfID)
	for i, id := range c.wanted {
		groupOfID[id] = onlyGroup + p.ids[i]
	}
	for row, id := range c.ids {
		c.ids[row] = groupOfID[id]
	}
	p.groupOfID = groupOfID
}

func (p *pass) addTo(i int, c *chunk) {
	switch m, a := p.measures[i], p.accumulators[i]; {
	case m.distinct:
		p.seen[i].count(a.(*counts), c.ids, c.values[i], c.firsts[i])
	case p.share > 0: // the first reading has added these rows
	case m.source == nil:
		a.(*counts).addRows(c.ids, 0, int(c.rows.NumRows()))
	default:
		a.add(c.ids, c.values[i])
	}
}

// A distinctSet holds the values that each group has had.
type distinctSet struct {
	index               keys.Index
	groups, ids, firsts []int32 // scratch
}

// count adds to a group's count for each of rows that has a value new to it.
func (d *distinctSet) count(c *counts, groups []int32, values arrow.Array, rows []int32) {
	if groups != nil {
		rows = slices.DeleteFunc(rows, func(row int32) bool { return groups[row] == noGroup })
		if len(rows) == 0 {
			return
		}
		d.groups = resized(d.groups, len(rows))
		for i, row := range rows {
			d.groups[i] = groups[row]
		}
	}
	d.ids = resized(d.ids, len(rows))
	d.firsts = d.index.Assign(d.ids, withGroups(column.Take(values, rows), d.groups), d.firsts[:0])
	for _, i := range d.firsts {
		c.of[groupOf(d.groups, int(i))]++
	}
}
