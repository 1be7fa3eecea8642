package table

import (
	"fmt"
	"strconv"
	"time"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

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

// BeforeSnapshot is the state on which a snapshot was committed. The changes from
// there to [AtSnapshot] are those of that one commit.
func BeforeSnapshot(id int64) Point { return Point{beforeSnapshot(id)} }

func beforeSnapshot(id int64) point {
	return func(meta *metadata.Table, _ *time.Location) (state, error) {
		switch snap, err := meta.Snapshot(id); {
		case err != nil:
			return state{}, err
		case startsEmpty(snap):
			s, err := meta.SchemaOf(snap)
			return state{schema: s}, err
		case snap.ParentID == nil || !meta.HasSnapshot(*snap.ParentID):
			return state{}, fmt.Errorf("%w: the one before snapshot %d has expired", metadata.ErrNoSnapshot, id)
		default:
			return atSnapshot(*snap.ParentID)(meta, nil)
		}
	}
}
