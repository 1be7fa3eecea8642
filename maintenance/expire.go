package maintenance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// ExpireOptions adjust what expiry keeps. The zero value follows the table's
// history.expire.* properties: by default five days, and each branch's newest snapshot.
// The retention of a branch or tag, and the positions of consumers, come before all
// of them.
type ExpireOptions struct {
	// OlderThan lets the snapshots from before a time expire, whatever the properties say.
	OlderThan time.Time
	// RetainLast keeps so many of each branch's newest snapshots, however old.
	RetainLast int

	// MaxAge and MaxSnapshots limit the history of a table that does not set
	// history.expire.max-snapshot-age-ms. A snapshot past either expires.
	MaxAge       time.Duration
	MaxSnapshots int
	// AlwaysKeep keeps every snapshot that a branch was at within this time, however
	// long ago it was made, for the sake of those who are still reading it.
	AlwaysKeep time.Duration
}

// An ExpiryPlan says what would expire. Making it reads no manifest.
type ExpiryPlan struct {
	// Snapshots holds the IDs of those that expire, oldest first, and Refs the branches
	// and tags that are past their age.
	Snapshots []int64
	Refs      []string
	// HeldBy names the consumers that keep snapshots from expiring.
	HeldBy []string

	table   *table.Table
	entry   *catalog.Entry
	options ExpireOptions
	now     time.Time
}

// An ExpiryReport says what an expiry did.
type ExpiryReport struct {
	// Snapshots and Refs are those that expired.
	Snapshots []int64  `json:"-"`
	Refs      []string `json:"refs,omitempty"`
	// Expired counts Snapshots, and Kept those that remain.
	Expired int      `json:"expired"`
	Kept    int      `json:"kept"`
	HeldBy  []string `json:"held_by,omitempty"`
	Removal
}

// PlanExpiry works out which snapshots and refs are past the table's retention. It
// fails with [ErrGCDisabled] where their files could not be deleted.
func PlanExpiry(ctx context.Context, t *table.Table, o ExpireOptions) (*ExpiryPlan, error) {
	if o.RetainLast < 0 || o.MaxSnapshots < 0 || o.MaxAge < 0 || o.AlwaysKeep < 0 {
		return nil, fmt.Errorf("expire %s: a count or an age cannot be negative", t.Name())
	}
	entry, err := t.Entry(ctx)
	if err != nil {
		return nil, err
	}
	p := &ExpiryPlan{table: t, entry: entry, options: o, now: time.Now()}
	var e table.Expiry
	if err = checkGCEnabled(entry.Metadata); err == nil {
		e, p.HeldBy, err = judgeExpiry(entry.Metadata, o, p.now)
	}
	if err != nil {
		return nil, fmt.Errorf("expire %s: %w", t.Name(), err)
	}
	p.Snapshots, p.Refs = e.Snapshots, e.Refs
	return p, nil
}

// Preview returns what Run would report if the table stayed as it is, and changes nothing.
func (p *ExpiryPlan) Preview(ctx context.Context) (ExpiryReport, error) {
	var updates []metadata.Update
	for _, name := range p.Refs {
		updates = append(updates, metadata.RemoveSnapshotRef{Name: name})
	}
	meta, err := p.entry.Metadata.Apply("", p.now, append(updates, metadata.RemoveSnapshots{SnapshotIDs: p.Snapshots})...)
	if err != nil {
		return ExpiryReport{}, fmt.Errorf("expire %s: %w", p.table.Name(), err)
	}
	after := *p.entry
	after.Metadata = meta
	report := newExpiryReport(table.Expiry{Snapshots: p.Snapshots, Refs: p.Refs}, p.entry)
	report.HeldBy = p.HeldBy
	s := sweep{table: p.table, before: p.entry.Metadata, after: &after, dryRun: true}
	if report.Removal, err = s.run(ctx); err != nil {
		return ExpiryReport{}, fmt.Errorf("expire %s: %w", p.table.Name(), err)
	}
	return report, nil
}

// Run commits the expiry, and then deletes the files that only the expired snapshots
// reached. It judges the table again as the commit finds it, so what was tagged since
// the plan stays. If it fails after the commit, the report says what expired, and the
// files that are left are orphans. It refuses, with [ErrShared] or [ErrMoved], a table
// that is registered twice or was copied.
func (p *ExpiryPlan) Run(ctx context.Context) (ExpiryReport, error) {
	var heldBy []string
	report, err := expire(ctx, p.table, func(meta *metadata.Table) (e table.Expiry, err error) {
		e, heldBy, err = judgeExpiry(meta, p.options, p.now)
		return e, err
	})
	report.HeldBy = heldBy
	return report, err
}

func newExpiryReport(e table.Expiry, before *catalog.Entry) ExpiryReport {
	n := len(e.Snapshots)
	return ExpiryReport{Snapshots: e.Snapshots, Refs: e.Refs, Expired: n, Kept: before.Metadata.NumSnapshots() - n}
}

// expire commits what choose picks, and deletes the files that this frees.
func expire(ctx context.Context, t *table.Table, choose func(*metadata.Table) (table.Expiry, error)) (ExpiryReport, error) {
	if err := checkSoleHistory(ctx, t); err != nil {
		return ExpiryReport{}, fmt.Errorf("expire %s: %w", t.Name(), err)
	}
	e, before, err := t.Expire(ctx, func(meta *metadata.Table) (table.Expiry, error) {
		if err := checkGCEnabled(meta); err != nil {
			return table.Expiry{}, err
		}
		return choose(meta)
	})
	if err != nil {
		return ExpiryReport{}, err
	}
	report := newExpiryReport(e, before)
	if report.Expired == 0 {
		return report, nil
	}
	if report.Removal, err = sweepExpired(ctx, t, before.Metadata, report.Kept); err != nil {
		return report, fmt.Errorf("table %s: the snapshots expired, but files of theirs are left as orphans: %w", t.Name(), err)
	}
	return report, nil
}

// sweepExpired deletes the files of the snapshots that the table has lost since
// before, of which so many were meant to stay.
func sweepExpired(ctx context.Context, t *table.Table, before *metadata.Table, kept int) (done Removal, failure error) {
	for {
		after, err := t.Entry(ctx)
		if err != nil {
			return done, err
		}
		left := 0
		for snap, err := range before.Snapshots() {
			if err == nil && after.Metadata.HasSnapshot(snap.ID) {
				left++
			}
		}
		// Another expiry may delete what this one reads. Only that excuses a missing file.
		s := sweep{table: t, before: before, after: after, overtaken: left < kept}
		if failure != nil && !s.overtaken {
			return done, failure
		}
		if done, failure = s.run(ctx); !errors.Is(failure, fs.ErrNotExist) {
			return done, failure
		}
		kept = left
	}
}
