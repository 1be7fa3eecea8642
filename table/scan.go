package table

import (
	"context"
	"fmt"
	"math"
	"sync"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/aggregate"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

// A Scan is a question put to a table. Its first use settles which snapshot it
// reads, so its count and its rows agree whatever is committed meanwhile. It is
// safe for concurrent use.
type Scan struct {
	table   *Table
	point   Point
	fixed   func(context.Context) (*query, error) // gives the entry and the state, in place of point
	where   []filter.Expr
	columns []string
	limit   int64
	err     error // of an option

	aggregates, groups []string

	mu    sync.Mutex
	query *query
}

// A ScanOption narrows a scan, or moves it in time.
type ScanOption interface {
	narrow(s *Scan)
}

type scanOptionFunc func(s *Scan)

func (f scanOptionFunc) narrow(s *Scan) { f(s) }

// Select keeps only the named columns, in that order. "a.b" names a nested field.
// A table of format version 3 also has _row_id and _last_updated_sequence_number.
func Select(columns ...string) ScanOption {
	return scanOptionFunc(func(s *Scan) { s.columns = append(s.columns, columns...) })
}

// Limit ends the scan after n rows.
func Limit(n int64) ScanOption {
	return scanOptionFunc(func(s *Scan) {
		if s.limit = n; n < 0 {
			s.err = fmt.Errorf("the limit is %d, but cannot be negative", n)
		}
	})
}

// Scan returns a scan of the table's latest rows, unless an option names another
// point. It reads nothing yet. Rows come in no promised order,
// other than those of [GroupBy].
func (t *Table) Scan(opts ...ScanOption) *Scan {
	s := &Scan{table: t, limit: math.MaxInt64}
	for _, opt := range opts {
		opt.narrow(s)
	}
	return s
}

// A query is a scan tied to one state of the table.
type query struct {
	entry *catalog.Entry
	state
	projection  *schema.Schema
	filter      *filter.Bound
	aggregation *aggregate.Query // if the scan has one, its output is the projection
}

func (s *Scan) resolve(ctx context.Context) (*query, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.query != nil || s.err != nil {
		return s.query, s.table.named(s.err)
	}
	at, err := s.locate(ctx)
	if err != nil {
		return nil, err
	}
	s.query, err = s.bindAt(at.entry, at.state)
	return s.query, s.table.named(err)
}

// locate returns a query that has only its entry and state.
func (s *Scan) locate(ctx context.Context) (*query, error) {
	if s.fixed != nil {
		return s.fixed(ctx)
	}
	entry, err := s.table.Entry(ctx)
	if err != nil {
		return nil, err
	}
	at, err := s.table.stateAt(entry.Metadata, s.point)
	return &query{entry: entry, state: at}, s.table.named(err)
}

func (s *Scan) bindAt(entry *catalog.Entry, at state) (*query, error) {
	zone, err := s.table.zone(entry.Metadata)
	if err != nil {
		return nil, err
	}
	q := &query{entry: entry, state: at}
	if q.filter, err = filter.Bind(filter.And(s.where...), q.schema, zone); err != nil {
		return nil, err
	}
	switch q.projection = q.schema; {
	case s.isAggregate() && len(s.columns) > 0:
		return nil, errSelectWithAggregate
	case s.isAggregate():
		if q.aggregation, err = aggregate.Bind(s.aggregates, s.groups, q.schema, zone); err != nil {
			return nil, err
		}
		q.projection = q.aggregation.Output
	case len(s.columns) > 0:
		if q.projection, err = schema.Select(q.selectable(), s.columns...); err != nil {
			return nil, err
		}
	}
	return q, nil
}

// selectable returns the table's columns, and those of row lineage if it has them.
func (q *query) selectable() *schema.Schema { return rowio.WithLineage(q.entry.Metadata, q.schema) }

func (q *query) stream(ctx context.Context) (*snapshot.Stream, error) {
	return snapshot.NewStream(ctx, q.entry.Files, q.entry.Metadata, q.snapshot, q.filter)
}

// Schema returns the columns of the scan's rows.
func (s *Scan) Schema(ctx context.Context) (*schema.Schema, error) {
	q, err := s.resolve(ctx)
	if err != nil {
		return nil, err
	}
	return q.projection, nil
}

// Snapshot returns the snapshot that the scan reads, or nil if the table has none.
func (s *Scan) Snapshot(ctx context.Context) (*metadata.Snapshot, error) {
	q, err := s.resolve(ctx)
	if err != nil {
		return nil, err
	}
	return q.snapshot, nil
}

// Plan returns the data files that may hold the scan's rows. It opens none of them.
// A plan takes about 250 bytes for each file; [Scan.Tasks] does not.
func (s *Scan) Plan(ctx context.Context) (*snapshot.Plan, error) {
	q, err := s.resolve(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := snapshot.PlanScan(ctx, q.entry.Files, q.entry.Metadata, q.snapshot, q.filter)
	return plan, s.table.named(err)
}

// Again returns a scan with other options, of the very snapshot and columns that s reads.
// A [Point] among them has no effect.
func (s *Scan) Again(opts ...ScanOption) *Scan {
	again := s.table.Scan(opts...)
	again.fixed = s.resolve
	return again
}

// Where returns the scan's conditions as one.
func (s *Scan) Where() Condition { return Condition{expr: new(filter.And(s.where...))} }
