package quality

import (
	"context"
	"time"

	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// A TableProfile describes the rows of one snapshot.
type TableProfile struct {
	SnapshotID int64 // 0 if the table has none
	Rows       int64
	// Files counts the data files that may hold the rows, and FilesRead those of them
	// whose statistics left something open.
	Files, FilesRead int
	Columns          []ColumnProfile
}

// A ColumnProfile describes one column. Each field of a struct is a column, which is
// null wherever the struct is. Of a list or a map only the nulls are counted.
// Values are spelt as a scan prints them.
type ColumnProfile struct {
	FieldID     int
	Name        string
	Type        schema.Type
	Nulls, NaNs int64
	// Min and Max leave out NaN, and are nil if there is no other value.
	Min, Max *string
	// Distinct counts the values other than null. It is nil if they were not counted.
	Distinct *int64
	// Common has up to five values that repeat, the most common first.
	Common []CommonValue

	// Estimated tells that the values were too many for the memory budget. Distinct is
	// then within about 1%, and Common may lack values or count them too low.
	Estimated bool
	// MinIsBound and MaxIsBound tell that no value lies beyond, but perhaps none is equal.
	MinIsBound, MaxIsBound bool
}

// A CommonValue is a value and the number of rows that have it.
type CommonValue struct {
	Value string `iceberg:"value"`
	Count int64  `iceberg:"count"`
}

const profileCommonValues = 5

// Profile returns each column's nulls, range, distinct count and common values. It
// takes a point in time, [table.Where] and [table.Select]. It reads each file at most
// once, and skips a column there if statistics show that it has a single value.
func Profile(ctx context.Context, t *table.Table, opts ...table.ScanOption) (TableProfile, error) {
	return (&profiler{}).run(ctx, t, opts)
}

// QuickProfile is [Profile] for nulls and ranges alone, which statistics mostly
// settle. It reads only files that have deletes, match the filter in part or lack
// statistics. The range of a column of text or bytes may be given as bounds, since
// writers cut such statistics short.
func QuickProfile(ctx context.Context, t *table.Table, opts ...table.ScanOption) (TableProfile, error) {
	return (&profiler{quick: true}).run(ctx, t, opts)
}

func (c *profiledColumn) profile(quick bool, zone *time.Location) ColumnProfile {
	p := ColumnProfile{FieldID: c.ID, Name: c.FullName, Type: c.Type, Nulls: c.nulls}
	if c.tally == nil {
		return p
	}
	text := func(v schema.Value) *string {
		if v == nil {
			return nil
		}
		return new(string(schema.AppendText(nil, c.Type, v, zone)))
	}
	s := c.tally.Summary(profileCommonValues)
	p.Nulls, p.NaNs = p.Nulls+s.Nulls, c.nans+s.NaNs
	c.widen(s.Min, s.Max, false)
	p.Min, p.MinIsBound = text(c.lowest.value), c.lowest.isBound
	p.Max, p.MaxIsBound = text(c.highest.value), c.highest.isBound
	if !quick {
		p.Distinct, p.Estimated = &s.Distinct, s.Estimated
		for _, f := range s.Common {
			p.Common = append(p.Common, CommonValue{*text(f.Value), f.Count})
		}
	}
	return p
}
