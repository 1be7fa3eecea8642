package table

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

// The values of [ChangeColumn].
const (
	Inserted = "insert"
	Deleted  = "delete"
)

// changeField has the ID that Iceberg reserves for the kind of a change.
var changeField = schema.Field{ID: 2147483543, Name: ChangeColumn, Type: schema.String, Required: true}

// Changes are the rows that were inserted and deleted between two points. Its first
// use settles the points, so its count and its rows agree whatever is committed
// meanwhile. It is safe for concurrent use.
type Changes struct {
	scan     *Scan // at the second point
	from     Point
	consumer *string

	mu    sync.Mutex
	query *changeQuery
}

// Changes returns what turns a scan at from into the same scan at to: rows to
// delete, and then rows to insert, told apart by [ChangeColumn]. An update is one of
// each. A row that came and went, or that a rewrite only carried over, is neither.
//
// The zero from is the empty table, and the zero to its latest state. The points
// may be on different branches, and in either order. It takes [Where], [Select] and
// [Limit]; with Select, a change to the other columns is no change. It reads nothing yet.
func (t *Table) Changes(from, to Point, opts ...ScanOption) *Changes {
	return &Changes{from: from, scan: t.Scan(append([]ScanOption{to}, opts...)...)}
}

func (c *Changes) resolve(ctx context.Context) (*changeQuery, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.scan.table
	if c.query != nil || c.scan.err != nil {
		return c.query, t.named(c.scan.err)
	}
	entry, err := t.Entry(ctx)
	if err != nil {
		return nil, err
	}
	c.query, err = c.bind(entry)
	return c.query, t.named(err)
}

// Schema returns the columns of the rows, of which [ChangeColumn] is the last. The
// others are as the table had them at the later point.
func (c *Changes) Schema(ctx context.Context) (*schema.Schema, error) {
	q, err := c.resolve(ctx)
	if err != nil {
		return nil, err
	}
	if _, taken := q.projection.FindFieldByName(ChangeColumn); taken {
		return nil, c.scan.table.named(fmt.Errorf("it has a column %s of its own; rename that, or select the others", ChangeColumn))
	}
	return withChange(q.projection), nil
}

func withChange(s *schema.Schema) *schema.Schema {
	return iceberg.NewSchemaWithIdentifiers(s.ID, s.IdentifierFieldIDs, append(s.Fields(), changeField)...)
}

// Span returns the snapshots that the changes lead from and to. Nil is the empty table.
func (c *Changes) Span(ctx context.Context) (from, to *metadata.Snapshot, err error) {
	q, err := c.resolve(ctx)
	if err != nil {
		return nil, nil, err
	}
	return q.from, q.snapshot, nil
}

// Batches yields the deleted rows and then the inserted ones, as [Scan.Batches] does.
// No batch has both.
func (c *Changes) Batches(ctx context.Context) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		s, err := c.Schema(ctx)
		if err == nil {
			m := marker{schema: schema.ToArrow(s)}
			err = c.run(ctx, c.query.projection, c.query.projection, func(kind string, b arrow.RecordBatch) error {
				marked := m.mark(b, kind)
				defer marked.Release()
				return yielding(yield)(marked)
			})
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// A marker adds the column of changes to batches.
type marker struct {
	schema *arrow.Schema
	kind   string
	kinds  arrow.Array // shared by the batches
}

func (m *marker) mark(b arrow.RecordBatch, kind string) arrow.RecordBatch {
	if m.kind != kind || int64(m.kinds.Len()) < b.NumRows() {
		m.kind, m.kinds = kind, column.Repeat(arrow.BinaryTypes.String, []byte(kind), int(b.NumRows()))
	}
	return array.NewRecordBatch(m.schema, append(slices.Clip(b.Columns()), array.NewSlice(m.kinds, 0, b.NumRows())), b.NumRows())
}

// Count returns the number of rows, inserted and deleted together.
func (c *Changes) Count(ctx context.Context) (count int64, err error) {
	q, err := c.resolve(ctx)
	if err != nil {
		return 0, err
	}
	err = c.run(ctx, q.projection, &schema.Schema{}, func(_ string, b arrow.RecordBatch) error {
		count += b.NumRows()
		return nil
	})
	if err != nil {
		return 0, err
	}
	return count, nil
}

// A Change is a row that was inserted, or else deleted.
type Change[T any] struct {
	Row     T
	Deleted bool
}

// ReadChanges yields changes as structs, as [Read] does for a scan. Rows are
// compared in the columns that T has, unless [Select] names others.
func ReadChanges[T any](ctx context.Context, c *Changes) iter.Seq2[Change[T], error] {
	return func(yield func(Change[T], error) bool) {
		if err := readChanges(ctx, c, yield); err != nil {
			yield(Change[T]{}, err)
		}
	}
}

func readChanges[T any](ctx context.Context, c *Changes, yield func(Change[T], error) bool) error {
	q, err := c.resolve(ctx)
	if err != nil {
		return err
	}
	projection := q.projection
	if len(c.scan.columns) == 0 {
		if projection, err = schema.ProjectionOf[T](q.schema); err != nil {
			return c.scan.table.named(err)
		}
	}
	decoder, err := schema.NewDecoder[T](projection)
	if err != nil {
		return c.scan.table.named(err)
	}
	reader := structReader[T]{decoder: decoder}
	return c.run(ctx, projection, projection, func(kind string, b arrow.RecordBatch) error {
		return reader.each(ctx, b, func(row T) bool { return yield(Change[T]{row, kind == Deleted}, nil) })
	})
}

// run compares rows in some columns, and hands them to consume in others. The changes
// have been resolved.
func (c *Changes) run(ctx context.Context, compared, shown *schema.Schema, consume func(kind string, b arrow.RecordBatch) error) error {
	t, q, left := c.scan.table, c.query, c.scan.limit
	deleted, inserted, err := q.net(ctx, q.from, q.snapshot, compared)
	read := func(kind string, rows rowio.Selection) error {
		return consumeUpTo(left, q.read(ctx, rows, shown), func(b arrow.RecordBatch) error {
			left -= b.NumRows()
			return consume(kind, b)
		})
	}
	if err == nil {
		err = read(Deleted, deleted)
	}
	if err == nil {
		err = read(Inserted, inserted)
	}
	if errors.Is(err, errStopped) {
		return nil
	}
	return t.named(err)
}
