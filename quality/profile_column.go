package quality

import (
	"bytes"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/aggregate"
	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/schema"
)

// A profiledColumn gathers one column's figures, from rows and from statistics.
type profiledColumn struct {
	schema.Column
	kind  schema.Kind
	tally *aggregate.Tally // nil if the type is not primitive

	// These are of the rows that the tally has not seen.
	nulls, nans     int64
	lowest, highest rangeEnd
}

type rangeEnd struct {
	value   schema.Value
	isBound bool
}

func newProfiledColumn(c schema.Column) *profiledColumn {
	p := &profiledColumn{Column: c, kind: schema.KindOf(c.Type)}
	if p.kind.IsPrimitive() {
		p.tally = aggregate.NewTally(c.Type)
	}
	return p
}

func (c *profiledColumn) addRows(arr arrow.Array) {
	if c.tally == nil {
		c.nulls += int64(arr.NullN())
	} else {
		c.tally.Add(arr)
	}
}

// addStatistics accounts for all the rows of a file if m proves enough, and reports
// whether it did.
func (c *profiledColumn) addStatistics(m schema.Metrics, rows int64, quick bool) bool {
	if !c.kind.IsFloat() || m.Nulls == rows {
		m.NaNs = 0
	}
	others := rows - m.Nulls - m.NaNs
	// Some writers do not count the fields of a null struct, and a null that is
	// stored for row lineage stands for an inherited value.
	lineage := c.ID == datafile.RowIDField || c.ID == datafile.LastUpdatedField
	if c.tally == nil || lineage || m.Values != rows || m.Nulls < 0 || m.NaNs < 0 || others < 0 {
		return false
	}
	lower, upper := c.bound(m.Lower), c.bound(m.Upper)
	switch {
	case others > 0 && (lower == nil || upper == nil):
		return false
	case others == 0 || schema.Compare(c.kind, lower, upper) == 0:
		c.tally.AddRepeated(nil, m.Nulls)
		c.tally.AddRepeated(lower, others)
		if m.NaNs > 0 {
			c.tally.AddRepeated(schema.FloatValue(c.kind, math.NaN()), m.NaNs)
		}
		return true
	case !quick || schema.Compare(c.kind, lower, upper) > 0, c.kind == schema.KindUUID: // Java orders UUIDs in its own way
		return false
	}
	c.nulls, c.nans = c.nulls+m.Nulls, c.nans+m.NaNs
	c.widen(lower, upper, c.kind == schema.KindString || c.kind == schema.KindBinary || c.kind == schema.KindFixed)
	return true
}

// bound returns v as a value of the column, or nil if it is none.
func (c *profiledColumn) bound(v schema.Value) schema.Value {
	v = c.kind.Widened(v)
	fixed, isFixed := c.Type.(schema.FixedType)
	switch {
	case !c.kind.Decodes(v), v.IsNaN(c.kind), isFixed && len(v) != fixed.Len():
		return nil
	case c.kind.IsFloat() && v.Float() == 0: // writers widen a bound of 0 to -0
		return schema.FloatValue(c.kind, 0)
	}
	return v
}

func (c *profiledColumn) widen(lower, upper schema.Value, areBounds bool) {
	c.lowest.reach(c.kind, lower, areBounds, -1)
	c.highest.reach(c.kind, upper, areBounds, +1)
}

// reach moves the end to v, if that lies further in a direction.
func (e *rangeEnd) reach(k schema.Kind, v schema.Value, isBound bool, direction int) {
	switch {
	case v == nil:
	case e.value == nil || schema.Compare(k, v, e.value) == direction:
		*e = rangeEnd{bytes.Clone(v), isBound}
	case schema.Compare(k, v, e.value) == 0:
		e.isBound = e.isBound && isBound
	}
}
