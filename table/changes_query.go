package table

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

// A changeQuery is changes tied to one version of the metadata. Its query is that of
// the second point.
type changeQuery struct {
	*query
	from   *metadata.Snapshot
	budget int64
}

func (c *Changes) bind(entry *catalog.Entry) (*changeQuery, error) {
	t, meta := c.scan.table, entry.Metadata
	if c.scan.isAggregate() {
		return nil, errors.New("changes cannot be aggregated")
	}
	to, err := t.stateAt(meta, c.scan.point)
	var from state
	switch {
	case err != nil:
	case c.consumer != nil:
		from.snapshot, err = consumerStart(meta, *c.consumer, to.snapshot)
	case c.from.find != nil:
		from, err = t.stateAt(meta, c.from)
	}
	if err != nil {
		return nil, err
	}
	// Only the later schema can hold the rows of both: types widen, and never narrow.
	if from.schema != nil && to.schema.ID != meta.Schema().ID && (from.schema.ID == meta.Schema().ID || isLater(from.snapshot, to.snapshot)) {
		to.schema = from.schema
	}
	q, err := c.scan.bindAt(entry, to)
	if err != nil {
		return nil, err
	}
	for _, f := range q.projection.Fields() {
		if _, own := q.schema.FindFieldByID(f.ID); !own {
			return nil, fmt.Errorf("changes have only the table's own columns, and not %s", f.Name)
		}
	}
	return &changeQuery{q, from.snapshot, t.settings.budget}, nil
}

func isLater(a, b *metadata.Snapshot) bool {
	return a != nil && (b == nil || a.SequenceNumber > b.SequenceNumber || a.SequenceNumber == b.SequenceNumber && a.TimestampMs > b.TimestampMs)
}

// commitsBetween returns the snapshots after from, up to to, oldest first. It returns
// none if from is no ancestor of to, or some have expired.
func commitsBetween(meta *metadata.Table, from, to *metadata.Snapshot) (line []*metadata.Snapshot, err error) {
	if from == nil || to == nil {
		return nil, nil
	}
	for snap, err := range meta.Ancestors(to.ID) {
		switch {
		case err != nil:
			return nil, err
		case snap.ID == from.ID:
			slices.Reverse(line)
			return line, nil
		}
		line = append(line, snap)
	}
	return nil, nil
}

// diff returns the files in which two snapshots differ. Where history leads from one
// to the other, it steps over compactions, which by the format's rules change no row.
func (q *changeQuery) diff(ctx context.Context, from, to *metadata.Snapshot) (all snapshot.Diff, err error) {
	line, err := commitsBetween(q.entry.Metadata, from, to)
	if err != nil {
		return all, err
	}
	add := func(from, to *metadata.Snapshot) error {
		if from != nil && to != nil && from.ID == to.ID {
			return nil
		}
		d, err := snapshot.PlanDiff(ctx, q.entry.Files, q.entry.Metadata, from, to, q.filter)
		all.Add(d)
		return err
	}
	parent := from
	for _, snap := range line {
		if snap.Operation() == "replace" {
			if err := add(from, parent); err != nil {
				return all, err
			}
			from = snap
		}
		parent = snap
	}
	err = add(from, to)
	return all, err
}

func (q *changeQuery) options(projection *schema.Schema) rowio.ReadOptions {
	return rowio.ReadOptions{Schema: q.schema, Projection: projection, Filter: q.filter, Budget: q.budget}
}

// net finds the rows by which two snapshots differ in some columns.
func (q *changeQuery) net(ctx context.Context, from, to *metadata.Snapshot, compared *schema.Schema) (deleted, inserted rowio.Selection, err error) {
	d, err := q.diff(ctx, from, to)
	if err == nil {
		deleted, inserted, err = rowio.RowsOf(ctx, q.entry.Files, q.entry.Metadata, d, q.options(compared))
	}
	if err != nil {
		return deleted, inserted, err
	}
	return rowio.Net(ctx, q.entry.Files, q.entry.Metadata, deleted, inserted, q.options(compared))
}

func (q *changeQuery) read(ctx context.Context, rows rowio.Selection, projection *schema.Schema) iter.Seq2[arrow.RecordBatch, error] {
	o := q.options(projection)
	o.Only = rows.Only
	return rowio.Read(ctx, q.entry.Files, q.entry.Metadata, rows.ToRead(), o)
}
