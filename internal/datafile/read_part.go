package datafile

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/column"
)

// maxRowBytes keeps the offsets of one row's strings and lists within an int32.
const maxRowBytes = 1 << 30

// Part is neighbouring rows of a file, usually one batch. Different parts can
// be read side by side, but must be closed in order, by one goroutine.
type Part struct {
	group *groupReader
	// groupPosition is the position in the file of the row group's first row.
	groupPosition       int64
	serial              int
	allMatch, endsGroup bool

	// rest is the rows still to read, and step how many to try at once.
	rest                   span
	step                   int64
	read, deleted, matched int64
	// last is the rows of the batch that Next returned last.
	last selection
}

// Done reports whether Next has dealt with every row.
func (p *Part) Done() bool { return p.rest.len() == 0 }

// Position returns the position in the file of the first row that Next has not dealt with.
func (p *Part) Position() int64 { return p.groupPosition + p.rest.start }

// Positions returns where in the file the given rows of the latest batch are, or
// all its rows for nil.
func (p *Part) Positions(rows []int32) []int64 {
	first, n := p.groupPosition+p.last.start, len(rows)
	if rows == nil {
		n = p.last.count()
	}
	positions := make([]int64, n)
	for i := range positions {
		row := int32(i)
		if rows != nil {
			row = rows[i]
		}
		if p.last.picks != nil {
			row = p.last.picks[row]
		}
		positions[i] = first + int64(row)
	}
	return positions
}

// Next reads as many rows as fit a batch, and returns those that pass, or nil if
// none does. Releasing the batch gives its memory back for reuse.
func (p *Part) Next(ctx context.Context) (_ arrow.RecordBatch, err error) {
	defer p.group.file.explain(&err)
	for {
		rows := spanOf(p.rest.start, min(p.step, p.rest.len()))
		p.last.free()
		a := p.assemblerOf(rows)
		deleted := p.group.file.selectLive(&a.rows, p.groupPosition)
		b, err := p.readRows(ctx, a)
		p.last = a.rows
		if errors.Is(err, errBatchTooLarge) && rows.len() > 1 {
			p.step = rows.len() / 2
			continue
		}
		if err != nil {
			return nil, err
		}
		p.rest.start, p.read, p.deleted = rows.end, p.read+rows.len(), p.deleted+deleted
		if b != nil {
			p.matched += b.NumRows()
		}
		return b, nil
	}
}

// Close frees the pages that the part shared with those before it.
func (p *Part) Close() error {
	stats := &p.group.file.stats
	stats.RowsRead += p.read
	stats.RowsDeleted += p.deleted
	stats.RowsMatched += p.matched
	p.last.free()
	if ahead := p.group.file.ahead; ahead != nil {
		ahead.release(p.groupPosition + p.rest.end)
	}
	if p.endsGroup {
		return p.group.finish()
	}
	p.group.forget(p.rest.end)
	return nil
}

func (p *Part) assemblerOf(rows span) *assembler {
	a := &assembler{group: p.group, rows: selection{span: rows}, allowance: maxRowBytes}
	if rows.len() > 1 {
		a.allowance = MostBatches * p.group.file.scan.options.BatchBytes
	}
	return a
}

// readRows decodes the filter's columns, and then the others for the rows that pass.
func (p *Part) readRows(ctx context.Context, a *assembler) (arrow.RecordBatch, error) {
	if a.rows.count() == 0 {
		return nil, nil
	}
	f := p.group.file
	columns := make([]arrow.Array, len(f.columns))
	defer releaseAll(columns)
	if !p.allMatch && !f.scan.options.PruneOnly {
		if err := p.filter(ctx, a, columns); err != nil || a.rows.count() == 0 {
			return nil, err
		}
	}
	if err := p.fill(ctx, a, columns, f.columns); err != nil {
		return nil, err
	}
	p.inheritLineage(columns, a.rows)
	return array.NewRecordBatch(f.scan.arrowSchema, columns, int64(a.rows.count())), nil
}

// filter narrows a's rows to those that pass, and fills in the columns that it
// had to read for that.
func (p *Part) filter(ctx context.Context, a *assembler, columns []arrow.Array) error {
	f, n := p.group.file, a.rows.count()
	tested := make([]arrow.Array, len(f.tested))
	defer releaseAll(tested)
	if err := p.fill(ctx, a, tested, f.tested); err != nil {
		return err
	}
	passed := f.scan.options.Filter.Rows(func(id int) arrow.Array { return tested[f.testedIndex(id)] }, n)
	if a.rows.narrow(passed); len(passed) == 0 {
		return nil
	}
	for i, b := range f.columns {
		switch at := f.testedIndex(b.id); {
		case at < 0 || !b.kind.IsPrimitive():
		case len(passed) < n:
			columns[i] = column.Take(tested[at], passed)
		default:
			columns[i], tested[at] = tested[at], nil
		}
	}
	return nil
}

// fill reads those of the bindings' arrays that are nil.
func (p *Part) fill(ctx context.Context, a *assembler, arrays []arrow.Array, bindings []*binding) error {
	// Neighbouring parts start at columns far apart, so that one does not wait
	// while the other decodes a page or a dictionary that they share.
	first := p.serial * (len(bindings)/2 | 1)
	for turn := range bindings {
		i := (turn + first) % len(bindings)
		if arrays[i] != nil {
			continue
		}
		err := ctx.Err()
		if err == nil {
			arrays[i], err = a.array(bindings[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
