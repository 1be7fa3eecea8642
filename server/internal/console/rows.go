package console

import (
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// mostCells bounds a page of rows, however wide the table.
const mostCells = 20_000

type rowsView struct {
	Limit    int
	Snapshot *metadata.Snapshot
	Grid     *grid
	// Whole tells that the scan ran to its end, and so Matched and every step are known.
	Whole              bool
	Matched, BytesRead int64
	Steps              []stepBar
}

// Limits returns the choices of how many rows to show.
func (*rowsView) Limits() []int { return []int{25, 100, 500} }

// A stepBar shows a step of pruning by the share that is left.
type stepBar struct {
	table.PruningStep
	Percent float64
}

// A grid is rows as text.
type grid struct {
	Columns []gridColumn
	Rows    []gridRow
	schema  *schema.Schema
	zone    *time.Location
}

type gridColumn struct{ Name, Type string }

type gridRow struct {
	Cells  []output.Cell
	Change string // "insert" or "delete", among the rows of a commit
}

func newGrid(s *schema.Schema, zone *time.Location) *grid {
	g := &grid{schema: s, zone: zone}
	for _, f := range s.Fields() {
		g.Columns = append(g.Columns, gridColumn{f.Name, typeName(f.Type)})
	}
	return g
}

// IsNumber tells whether a column is aligned to the right.
func (g *grid) IsNumber(column int) bool { return len(g.Rows) > 0 && g.Rows[0].Cells[column].Number }

// Len counts the rows.
func (g *grid) Len() int64 { return int64(len(g.Rows)) }

// add takes rows of a batch until the grid has limit.
func (g *grid) add(batch arrow.RecordBatch, limit int) {
	for cells := range output.Cells(g.schema, batch, g.zone) {
		if len(g.Rows) >= limit {
			return
		}
		g.Rows = append(g.Rows, gridRow{Cells: cells})
	}
}

func (c *console) rows(ctx context.Context, p *page) error {
	v := &rowsView{}
	p.Title, p.Rows = "Rows", v
	if v.Limit, _ = strconv.Atoi(p.Param("limit")); !slices.Contains(v.Limits(), v.Limit) {
		v.Limit = v.Limits()[0]
	}
	// One more row than is shown tells whether there are others.
	toRead := int64(v.Limit + 1)
	if p.Param("whole") != "" {
		toRead = math.MaxInt64
	}
	scan, snap, err := p.scan(ctx, table.Limit(toRead))
	if err != nil {
		return err
	}
	columns, err := scan.Schema(ctx)
	if err != nil {
		return err
	}
	g, limit := newGrid(columns, p.Table.zone), min(v.Limit, 1+mostCells/max(columns.NumFields(), 1))
	explanation, err := scan.ExplainRows(ctx, func(batch arrow.RecordBatch) error {
		v.Matched += batch.NumRows()
		g.add(batch, limit)
		return nil
	})
	if err != nil {
		return err
	}
	v.Snapshot, v.Grid, v.Whole, v.BytesRead = snap, g, v.Matched < toRead, explanation.BytesRead
	steps := explanation.PlanSteps()
	if v.Whole {
		steps = explanation.Steps()
	}
	for _, step := range steps {
		v.Steps = append(v.Steps, stepBar{step, percent(step.Left, step.Total)})
	}
	return nil
}
