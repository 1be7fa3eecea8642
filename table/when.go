package table

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

// longestDuration is far past any use, and leaves room to add and double.
const longestDuration = 100 * 365 * 24 * time.Hour

// A state is a table at one point in its history.
type state struct {
	snapshot *metadata.Snapshot // nil before the first
	schema   *schema.Schema
}

// A Point is a place in a table's history. As a [ScanOption], it makes the scan
// read there. The zero Point is the table's current state.
type Point struct{ find point }

type point func(meta *metadata.Table, zone *time.Location) (state, error)

func (p Point) narrow(s *Scan) { s.point = p }

func (t *Table) stateAt(meta *metadata.Table, p Point) (state, error) {
	if p.find == nil {
		p.find = atRef(metadata.Main)
	}
	zone, err := t.zone(meta)
	if err != nil {
		return state{}, err
	}
	return p.find(meta, zone)
}

// AtSnapshot is a snapshot, with the schema that the table had then.
func AtSnapshot(id int64) Point { return Point{atSnapshot(id)} }

// AsOf is what the table held at a time, with the schema that it had then. A
// time before the table's history, or in the future, is an error.
func AsOf(when time.Time) Point { return Point{asOf(when)} }

// At is the point that a person would name: a branch or tag, a snapshot ID, or
// a time as [ParseTime] reads it.
func At(when string) Point { return Point{atText(when)} }

func past(meta *metadata.Table, snap *metadata.Snapshot, err error) (state, error) {
	if err != nil {
		return state{}, err
	}
	s, err := meta.SchemaOf(snap)
	return state{snap, s}, err
}

func atSnapshot(id int64) point {
	return func(meta *metadata.Table, _ *time.Location) (state, error) {
		snap, err := meta.Snapshot(id)
		return past(meta, snap, err)
	}
}

func asOf(when time.Time) point {
	return func(meta *metadata.Table, zone *time.Location) (state, error) {
		// The table's own clock counts, since another writer's may be ahead of ours.
		if when.UnixMilli() > meta.NextTimestampMs(time.Now()) {
			return state{}, fmt.Errorf("%s is in the future", when.In(zone).Format(time.RFC3339))
		}
		snap, err := meta.AsOf(when.In(zone))
		return past(meta, snap, err)
	}
}

// atRef gives a branch the table's current schema, and a tag that of its moment.
func atRef(name string) point {
	return func(meta *metadata.Table, _ *time.Location) (state, error) {
		snap, err := meta.Head(name)
		if meta.Refs[name].Type == metadata.Tag {
			return past(meta, snap, err)
		}
		return state{snap, meta.Schema()}, err
	}
}

func atText(when string) point {
	return func(meta *metadata.Table, zone *time.Location) (state, error) {
		if _, isRef := meta.Refs[when]; isRef || when == metadata.Main {
			return atRef(when)(meta, zone)
		}
		if id, err := strconv.ParseInt(when, 10, 64); err == nil {
			return atSnapshot(id)(meta, zone)
		}
		at, err := ParseTime(when, zone)
		if err != nil {
			return state{}, fmt.Errorf("%w: %q is no branch, tag or snapshot ID, and %w", metadata.ErrNoSnapshot, when, err)
		}
		return asOf(at)(meta, zone)
	}
}

// ParseTime reads a time such as "2026-07-25", "2026-07-25 10:00" or one in
// RFC 3339, or an age such as "2h ago". A time without an offset is in zone.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "now" {
		return time.Now(), nil
	}
	if age, isAge := strings.CutSuffix(text, "ago"); isAge {
		d, err := ParseDuration(age)
		return time.Now().Add(-d), err
	}
	if at, err := time.Parse(time.RFC3339Nano, text); err == nil { // it may be finer than a timestamptz
		return at, nil
	}
	v, err := schema.TextParser(schema.Timestamptz, zone)(nil, text)
	if err != nil {
		return time.Time{}, fmt.Errorf(`%w; or write an age like "2h ago"`, err)
	}
	return schema.Value(v).Time(schema.KindTimestamptz), nil
}

// ParseDuration reads a length of time in s, m, h and d, such as "90s" or "1d12h".
// A day is 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	days, rest, hasDays := strings.Cut(strings.ReplaceAll(text, " ", ""), "d")
	if !hasDays {
		days, rest = "0", days
	} else if rest == "" {
		rest = "0s"
	}
	perHour, daysErr := time.ParseDuration(days + "h")
	d, restErr := time.ParseDuration(rest)
	if daysErr != nil || restErr != nil || strings.Trim(days, "0123456789.") != "" || d < 0 || d > longestDuration || perHour > longestDuration/24 {
		return 0, fmt.Errorf("%q is not a duration like 90s, 15m, 2h or 5d", strings.TrimSpace(text))
	}
	return 24*perHour + d, nil
}
