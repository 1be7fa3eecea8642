package aggregate

import (
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

type period string

const (
	year  period = "year"
	month period = "month"
	day   period = "day"
	hour  period = "hour"

	secondsPerHour = 60 * 60
	secondsPerDay  = 24 * secondsPerHour
)

// A grouping is one part of a group's key: a column, or the period that it falls
// in. A period's key counts years, months or days from 1970, or the seconds to the
// start of the hour.
type grouping struct {
	source *schema.Column
	kind   schema.Kind // of the key
	period period
	zone   *time.Location
}

func (g *grouping) periodType() schema.Type {
	switch {
	case g.period == year:
		return schema.Int
	case g.period == month:
		return schema.String
	case g.period == day:
		return schema.Date
	case schema.KindOf(g.source.Type).HasZone():
		return schema.Timestamptz
	}
	return schema.Timestamp
}

// appendShown appends a period's key as a value of periodType.
func (g *grouping) appendShown(dst []byte, key int64) []byte {
	switch g.period {
	case year:
		return schema.AppendInt(dst, schema.KindInt, 1970+key)
	case month:
		return time.Date(1970, time.Month(1+key), 1, 0, 0, 0, 0, time.UTC).AppendFormat(dst, "2006-01")
	case day:
		return schema.AppendInt(dst, schema.KindDate, key)
	}
	const earliest = math.MinInt64 / 1_000_000 // the first hour starts before any timestamp
	return schema.AppendInt(dst, schema.KindTimestamp, max(key, earliest)*1e6)
}

// keys returns the key of each row. It may lie in room, which has one element for each.
func (g *grouping) keys(b arrow.RecordBatch, room []int64) (_ arrow.Array, err error) {
	arr := column.Leaf(b, g.source.Path)
	if g.period == "" {
		return normalized(arr), nil
	}
	if k := schema.KindOf(g.source.Type); k == schema.KindDate {
		for i, v := range column.Values[int32](arr) {
			room[i] = int64(v)
		}
	} else {
		g.cutTimes(room, column.Values[int64](arr), k)
	}
	switch g.period {
	case year:
		err = partition.ApplyAll(iceberg.YearTransform{}, schema.Date, room)
	case month:
		err = partition.ApplyAll(iceberg.MonthTransform{}, schema.Date, room)
	}
	return column.WithValues(arr, arrow.PrimitiveTypes.Int64, room), err
}

// cutTimes writes the start of each time's hour, or else its day.
func (g *grouping) cutTimes(keys, times []int64, k schema.Kind) {
	c := clock{from: math.MinInt64, to: math.MaxInt64, since: math.MinInt64}
	if k.HasZone() {
		c = clock{zone: g.zone}
	}
	nanos, hourly := k.TicksPerSecond() == 1e9, g.period == hour
	for i, ticks := range times {
		second := column.FloorDiv(ticks, 1e6)
		if nanos {
			second = column.FloorDiv(second, 1e3)
		}
		if second < c.from || second >= c.to {
			c.moveTo(second)
		}
		if hourly {
			// An hour in which the clocks change is two groups, the second starting at the change.
			keys[i] = max(column.FloorDiv(second+c.offset, secondsPerHour)*secondsPerHour-c.offset, c.since)
		} else {
			keys[i] = column.FloorDiv(second+c.offset, secondsPerDay)
		}
	}
}

// A clock remembers a zone's offset for the seconds in [from, to).
type clock struct {
	zone             *time.Location
	offset, from, to int64
	since            int64 // from, if the offset changed then
}

func (c *clock) moveTo(second int64) {
	at := time.Unix(second, 0).In(c.zone)
	_, offset := at.Zone()
	c.offset, c.from, c.to, c.since = int64(offset), math.MinInt64, math.MaxInt64, math.MinInt64
	start, end := at.ZoneBounds()
	if !start.IsZero() {
		c.from = start.Unix()
		if _, before := start.Add(-time.Second).Zone(); before != offset {
			c.since = c.from
		}
	}
	if !end.IsZero() {
		c.to = end.Unix()
	}
}

// normalized returns arr with the same bits for values that SQL calls equal: one
// zero, and one NaN.
func normalized(arr arrow.Array) arrow.Array {
	switch arr.DataType().ID() {
	case arrow.FLOAT32:
		return normalizedFloats[float32](arr)
	case arrow.FLOAT64:
		return normalizedFloats[float64](arr)
	}
	return arr
}

func normalizedFloats[T float32 | float64](arr arrow.Array) arrow.Array {
	values := make([]T, arr.Len())
	for i, v := range column.Values[T](arr) {
		if math.IsNaN(float64(v)) {
			values[i] = T(math.NaN())
		} else if v != 0 {
			values[i] = v
		}
	}
	return column.WithValues(arr, arr.DataType(), values)
}
