package table

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// A ZoneError refuses an overwrite by [InputPartitions] whose input is in days, months
// or years of a time zone. It would remove hours of the neighbouring ones.
type ZoneError struct {
	Column string
	Zone   *time.Location
	// Where is the condition that picks the periods that the input has rows in.
	Where string
}

func (e *ZoneError) Error() string {
	return fmt.Sprintf("column %q is partitioned in UTC, which does not line up with %s; overwrite the rows where %s", e.Column, e.Zone, e.Where)
}

// localPeriods gathers the local days, months or years that rows fall in.
type localPeriods struct {
	schema    *schema.Schema
	zone      *time.Location
	column    schema.Column
	transform iceberg.Transform
	others    []schema.Column // those that partition by identity

	starts map[string]map[int64]bool // Unix times, by the condition on the others
}

// newLocalPeriods returns nil if partitions cannot differ from local periods.
func newLocalPeriods(v view) *localPeriods {
	p := &localPeriods{schema: v.meta.Schema(), zone: v.zone, starts: map[string]map[int64]bool{}}
	for _, f := range v.meta.Spec().Fields() {
		source, _ := schema.FindID(p.schema, f.SourceID())
		switch f.Transform.(type) {
		case iceberg.IdentityTransform:
			p.others = append(p.others, source)
		case iceberg.DayTransform, iceberg.MonthTransform, iceberg.YearTransform:
			if schema.KindOf(source.Type).HasZone() {
				p.column, p.transform = source, f.Transform
			}
		}
	}
	if p.transform == nil || p.zone == time.UTC {
		return nil
	}
	return p
}

// around returns the local period that holds a time.
func (p *localPeriods) around(at time.Time) (start, end time.Time) {
	year, month, day := at.In(p.zone).Date()
	years, months, days := 0, 0, 1
	switch p.transform.(type) {
	case iceberg.YearTransform:
		month, day, years, days = time.January, 1, 1, 0
	case iceberg.MonthTransform:
		day, months, days = 1, 1, 0
	}
	return time.Date(year, month, day, 0, 0, 0, 0, p.zone), time.Date(year+years, month+time.Month(months), day+days, 0, 0, 0, 0, p.zone)
}

func (p *localPeriods) add(b arrow.RecordBatch) error {
	times, others := column.NewCells(column.Leaf(b, p.column.Path)), make([]*column.Cells, len(p.others))
	for i, c := range p.others {
		others[i] = column.NewCells(column.Leaf(b, c.Path))
	}
	for row := range int(b.NumRows()) {
		at := schema.Value(times.At(row))
		if at == nil {
			continue
		}
		var condition strings.Builder
		for i, c := range p.others {
			condition.WriteString(p.equals(c, others[i].At(row)) + " and ")
		}
		if p.starts[condition.String()] == nil {
			p.starts[condition.String()] = map[int64]bool{}
		}
		start, _ := p.around(at.Time(schema.KindOf(p.column.Type)))
		p.starts[condition.String()][start.Unix()] = true
	}
	return nil
}

func (p *localPeriods) equals(c schema.Column, v schema.Value) string {
	if v == nil {
		return schema.QuotedName(p.schema, c) + " is null"
	}
	return schema.QuotedName(p.schema, c) + " = '" + strings.ReplaceAll(string(schema.AppendText(nil, c.Type, v, p.zone)), "'", "''") + "'"
}

// check refuses unless each period starts and ends as UTC's does.
func (p *localPeriods) check() error {
	name, linesUp := schema.QuotedName(p.schema, p.column), true
	var terms []string
	for _, condition := range slices.Sorted(maps.Keys(p.starts)) {
		var from time.Time // of a run of periods without a gap
		for _, second := range slices.Sorted(maps.Keys(p.starts[condition])) {
			start, end := p.around(time.Unix(second, 0))
			if linesUp = linesUp && isUTC(start) && isUTC(end); from.IsZero() {
				from = start
			}
			if !p.starts[condition][end.Unix()] {
				terms = append(terms, fmt.Sprintf("%s%s >= '%s' and %[2]s < '%[4]s'", condition, name, from.Format(time.RFC3339), end.Format(time.RFC3339)))
				from = time.Time{}
			}
		}
	}
	if linesUp {
		return nil
	}
	return &ZoneError{p.column.FullName, p.zone, strings.Join(terms, " or ")}
}

func isUTC(at time.Time) bool {
	_, offset := at.Zone()
	return offset == 0
}
