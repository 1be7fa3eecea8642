package rowio

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// Net pairs off the rows of a and b that are equal in the projection of o, and returns
// the rest of each. Of equal rows the earliest pair off first. Read the results with
// the same filter.
//
// If either side has no files, it reads nothing. Otherwise it reads both once and
// keeps only a fingerprint of each row, in a temporary file if they pass the budget.
func Net(ctx context.Context, files storage.Files, meta *metadata.Table, a, b Selection, o ReadOptions) (restOfA, restOfB Selection, err error) {
	if len(a.Tasks) == 0 || len(b.Tasks) == 0 {
		return a, b, nil
	}
	o.Budget = max(cmp.Or(o.Budget, defaultReadBudget)/4, 1)
	n := newNetter(a.mostRows()+b.mostRows(), o.Budget)
	defer n.spill.remove()
	seenInA, err := n.take(ctx, source{files, meta}, a, o)
	if n.rowsOfA = n.rows; err != nil || n.rows == 0 {
		return Selection{}, b, err
	}
	seenInB, err := n.take(ctx, source{files, meta}, b, o)
	if err == nil {
		err = n.pairOff(ctx)
	}
	if err != nil {
		return Selection{}, Selection{}, err
	}
	return n.unpaired(a, seenInA, 0), n.unpaired(b, seenInB, n.rowsOfA), nil
}

// A netter numbers rows as they come, and sorts them into buckets by fingerprint,
// so that equal rows meet in a table small enough for the budget.
type netter struct {
	seed          uint64
	budget, held  int64
	buckets       []bucket
	spill         spillFile
	rows, rowsOfA int64
	paired        []atomic.Uint64 // a bit for each row
}

// A bucket holds records in order: a fingerprint, and the number of its row.
type bucket struct {
	spilled extents
	latest  []byte
}

const recordBytes = 16 + 8

func newNetter(rows, budget int64) *netter {
	const tableBytesPerRow, fitsCache, mostBuckets = 96, 32 << 10, 4 << 10
	fitsBudget := max(budget/int64(2*runtime.GOMAXPROCS(0))/tableBytesPerRow, 64)
	count := max(min(rows/fitsCache, mostBuckets), rows/fitsBudget) + 1
	return &netter{seed: rand.Uint64(), budget: budget, buckets: make([]bucket, count)}
}

// take records the rows of a selection, and returns their positions.
func (n *netter) take(ctx context.Context, s source, rows Selection, o ReadOptions) (seen []Positions, err error) {
	seen, o.Only = make([]Positions, len(rows.Tasks)), rows.Only
	retained := func(yield func(Located, error) bool) {
		for l, err := range Locate(ctx, s.files, s.meta, rows.ToRead(), o) {
			if err == nil {
				l.Batch.Retain()
				seen[l.Task].AddMany(arrow.GetData[uint64](arrow.GetBytes(l.Positions)))
			}
			if !yield(l, err) {
				return
			}
		}
	}
	for prints, err := range parallel.Map(ctx, retained, func(l Located) ([]fingerprint, error) {
		defer l.Batch.Release()
		return fingerprints(l.Batch, n.seed), nil
	}) {
		if err == nil {
			err = n.add(prints)
		}
		if err != nil {
			return nil, err
		}
	}
	return seen, nil
}

func (n *netter) add(prints []fingerprint) (err error) {
	for _, p := range prints {
		at, _ := bits.Mul64(p.Hi, uint64(len(n.buckets)))
		b, le := &n.buckets[at], binary.LittleEndian
		b.latest = le.AppendUint64(le.AppendUint64(le.AppendUint64(b.latest, p.Hi), p.Lo), uint64(n.rows))
		n.rows++
	}
	if n.held += int64(len(prints)) * recordBytes; n.held <= n.budget {
		return nil
	}
	for i := range n.buckets {
		if b := &n.buckets[i]; len(b.latest) > 0 && err == nil {
			b.spilled, err = n.spill.append(b.spilled, b.latest)
			b.latest = nil
		}
	}
	n.held = 0
	return err
}

// records yields those of a bucket. A row that repeats can make it of any size.
func (n *netter) records(b *bucket, failure *error) iter.Seq2[fingerprint, int64] {
	return func(yield func(fingerprint, int64) bool) {
		each := func(block []byte) bool {
			for le := binary.LittleEndian; len(block) > 0; block = block[recordBytes:] {
				if !yield(fingerprint{Hi: le.Uint64(block), Lo: le.Uint64(block[8:])}, int64(le.Uint64(block[16:]))) {
					return false
				}
			}
			return true
		}
		left, file := b.spilled.size(), n.spill.reader(b.spilled)
		for block := make([]byte, min(left, 2048*recordBytes)); left > 0; left -= len(block) {
			block = block[:min(left, len(block))]
			if _, err := io.ReadFull(file, block); err != nil {
				*failure = fmt.Errorf("read fingerprints of rows back from a temporary file: %w", err)
				return
			}
			if !each(block) {
				return
			}
		}
		each(b.latest)
	}
}

func (n *netter) pairOff(ctx context.Context) error {
	n.paired = make([]atomic.Uint64, (n.rows+63)/64)
	for _, err := range parallel.Map(ctx, parallel.Indexes(n.buckets), func(i int) (struct{}, error) { return struct{}{}, n.pairIn(&n.buckets[i]) }) {
		if err != nil {
			return err
		}
	}
	return nil
}

func (n *netter) pairIn(b *bucket) (err error) {
	type tally struct{ inA, pairs int64 }
	// Repeats may swell this bucket, but its distinct rows are about the mean.
	mean := n.rowsOfA / int64(len(n.buckets))
	ids, tallies := make(map[fingerprint]int32, mean), make([]tally, 0, mean)
	pair := func(row int64) { n.paired[row/64].Or(1 << (row % 64)) }
	for p, row := range n.records(b, &err) {
		switch id, known := ids[p]; {
		case row < n.rowsOfA && !known:
			ids[p], tallies = int32(len(tallies)), append(tallies, tally{inA: 1})
		case row < n.rowsOfA:
			tallies[id].inA++
		case known && tallies[id].pairs < tallies[id].inA:
			tallies[id].pairs++
			pair(row)
		}
	}
	for p, row := range n.records(b, &err) {
		if row >= n.rowsOfA || err != nil {
			break
		}
		if t := &tallies[ids[p]]; t.pairs > 0 {
			t.pairs--
			pair(row)
		}
	}
	return err
}

// unpaired returns what is left of one side, whose rows are numbered from row.
func (n *netter) unpaired(side Selection, seen []Positions, row int64) (rest Selection) {
	positions := make([]uint64, 4<<10)
	for i, task := range side.Tasks {
		only, all := new(Positions), seen[i].ManyIterator()
		for count := all.NextMany(positions); count > 0; count = all.NextMany(positions) {
			kept := positions[:0]
			for _, position := range positions[:count] {
				if n.paired[row/64].Load()&(1<<(row%64)) == 0 {
					kept = append(kept, position)
				}
				row++
			}
			only.AddMany(kept)
		}
		rest.add(task, only)
	}
	return rest
}
