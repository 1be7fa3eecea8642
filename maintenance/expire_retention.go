package maintenance

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// A retention says how much of one line of history stays. Times are in milliseconds.
type retention struct {
	since       int64 // snapshots from this time on stay,
	most, least int   // but no more of them than most, and no fewer than least
}

// An expiryJudge applies the spec's retention policy to one version of a table.
type expiryJudge struct {
	meta    *metadata.Table
	options ExpireOptions
	now     int64
	// recent is when the time of AlwaysKeep began.
	recent int64

	// kept has every snapshot that a ref leads to: true if it stays.
	kept map[int64]bool
	// fullSince is when main's history starts, if it is as long as MaxSnapshots allows.
	fullSince int64
	heldBy    []string
}

// judgeExpiry returns what expires, and the consumers without which more would.
func judgeExpiry(meta *metadata.Table, o ExpireOptions, now time.Time) (e table.Expiry, heldBy []string, err error) {
	j := expiryJudge{
		meta: meta, options: o, now: now.UnixMilli(), recent: math.MaxInt64,
		kept: make(map[int64]bool, meta.NumSnapshots()), fullSince: math.MinInt64,
	}
	if o.AlwaysKeep > 0 {
		j.recent = now.Add(-o.AlwaysKeep).UnixMilli()
	}
	byDefault, err := j.tableRetention()
	if err != nil {
		return e, nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(meta.Refs)) {
		switch stays, err := j.judgeRef(name, byDefault); {
		case err != nil:
			return e, nil, err
		case !stays:
			e.Refs = append(e.Refs, name)
		}
	}
	for snap, err := range meta.Snapshots() {
		if err != nil {
			return e, nil, err
		}
		stays, referenced := j.kept[snap.ID]
		if !referenced { // rolled back, staged or left by a dropped ref: Java too keeps it while it is young
			at := snap.TimestampMs
			stays = at >= j.recent || at >= max(byDefault.since, j.fullSince)
		}
		if !stays {
			e.Snapshots = append(e.Snapshots, snap.ID)
		}
	}
	return e, j.heldBy, nil
}

// tableRetention returns what holds for a branch that sets nothing itself.
func (j *expiryJudge) tableRetention() (retention, error) {
	o, properties := j.options, j.meta.Properties
	age, ageErr := metadata.MaxSnapshotAgeMs.Get(properties)
	least, leastErr := metadata.MinSnapshotsToKeep.Get(properties)
	r := retention{since: j.now - age, most: math.MaxInt, least: cmp.Or(o.RetainLast, int(min(least, math.MaxInt32)))}
	if _, stated := properties[metadata.MaxSnapshotAgeMs.Key]; !stated {
		r.since, r.most = j.now-cmp.Or(o.MaxAge.Milliseconds(), age), cmp.Or(o.MaxSnapshots, r.most)
	}
	if !o.OlderThan.IsZero() {
		// Times are cut to milliseconds, so a snapshot of this very one may be older too.
		r.since = o.OlderThan.Add(time.Millisecond - 1).UnixMilli()
	}
	return r, cmp.Or(ageErr, leastErr)
}

func (j *expiryJudge) judgeRef(name string, r retention) (stays bool, err error) {
	ref := j.meta.Refs[name]
	var line []*metadata.Snapshot // newest first
	for snap, err := range j.meta.Ancestors(ref.SnapshotID) {
		if err != nil {
			return false, err
		}
		if line = append(line, snap); ref.Type == metadata.Tag {
			break
		}
	}
	maxAge, err := metadata.MaxRefAgeMs.Get(j.meta.Properties)
	if err != nil {
		return false, err
	}
	keep := 0
	if name == metadata.Main || j.now-line[0].TimestampMs <= cmp.Or(ref.MaxRefAgeMs, maxAge) {
		if ref.MaxSnapshotAgeMs > 0 {
			r.since, r.most = j.now-ref.MaxSnapshotAgeMs, math.MaxInt
		}
		r.least = cmp.Or(ref.MinSnapshotsToKeep, r.least)
		keep = j.lengthKept(line, r)
	}
	if name == metadata.Main {
		if keep, err = j.extendMain(line, keep); err != nil {
			return false, err
		}
		if keep >= r.most {
			j.fullSince = line[keep-1].TimestampMs
		}
	}
	for i, snap := range line {
		j.kept[snap.ID] = j.kept[snap.ID] || i < keep
	}
	return keep > 0, nil
}

// lengthKept counts from a line's newest snapshot, so that what stays has no gap even
// where writers' clocks disagree. Java before 1.10 takes the snapshots below a gap for
// abandoned, and deletes the files that they added.
func (j *expiryJudge) lengthKept(line []*metadata.Snapshot, r retention) int {
	n := 1
	for n < len(line) && (n < r.least || n < r.most && line[n].TimestampMs >= r.since || line[n-1].TimestampMs >= j.recent) {
		n++
	}
	return n
}

// extendMain keeps main's line down to each consumer, and to each snapshot that main
// was at recently, which after a rollback its line alone does not tell.
func (j *expiryJudge) extendMain(line []*metadata.Snapshot, keep int) (int, error) {
	depths := make(map[int64]int, len(line))
	for i, snap := range line {
		depths[snap.ID] = i + 1
	}
	if j.options.AlwaysKeep > 0 {
		log, err := j.meta.SnapshotLog()
		if err != nil {
			return 0, err
		}
		for _, entry := range slices.Backward(log) {
			j.kept[entry.SnapshotID], keep = true, max(keep, depths[entry.SnapshotID])
			if entry.TimestampMs < j.recent {
				break
			}
		}
	}
	positions, err := table.ConsumerPositions(j.meta)
	if err != nil {
		return 0, fmt.Errorf("%w; drop that consumer", err)
	}
	without := keep
	for _, name := range slices.Sorted(maps.Keys(positions)) {
		if depth := depths[positions[name]]; depth > without { // one that is off the line is lost already
			keep, j.heldBy = max(keep, depth), append(j.heldBy, name)
		}
	}
	return keep, nil
}
