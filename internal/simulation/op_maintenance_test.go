package simulation

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// upkeep is what all maintenance has in common: the model does not change.
type upkeep struct{}

func (upkeep) apply(*model) string { return "" }
func (upkeep) leavesNoSnapshot()   {}

func (c *client) maintain(op operation) {
	c.do(op)
	c.lake.checkKeptSnapshots()
}

// unharmed runs steps that only set a workload's scene, with no faults.
func (c *client) unharmed(steps func()) {
	defer c.lake.faulty.Store(c.lake.faulty.Swap(false))
	steps()
}

type plan[R any] interface {
	Run(ctx context.Context) (R, error)
}

// planAndRun does both steps of an operation. didWork reads its report.
func planAndRun[O, R any, P plan[R]](ctx context.Context, s *session, makePlan func(context.Context, *table.Table, O) (P, error), options O, didWork func(R) bool) (reply, error) {
	t, err := s.table(ctx)
	if err != nil {
		return reply{}, err
	}
	p, err := makePlan(ctx, t, options)
	if err != nil {
		return reply{}, err
	}
	report, err := p.Run(ctx)
	return reply{didWork: err == nil && didWork(report)}, err
}

type compaction struct{ upkeep }

func compactFiles(c *client) { c.maintain(compaction{}) }

func (compaction) run(ctx context.Context, s *session) (reply, error) {
	return planAndRun(ctx, s, maintenance.PlanCompaction, maintenance.CompactOptions{},
		func(r maintenance.CompactionReport) bool { return r.RemovedFiles > 0 })
}

type expiry struct {
	upkeep
	retainLast int
}

func expireSnapshots(c *client) { c.maintain(expiry{retainLast: 1 + c.rand.IntN(8)}) }

func (op expiry) run(ctx context.Context, s *session) (reply, error) {
	return planAndRun(ctx, s, maintenance.PlanExpiry, maintenance.ExpireOptions{OlderThan: time.Now(), RetainLast: op.retainLast},
		func(r maintenance.ExpiryReport) bool { return r.Files > 0 })
}

type orphanRemoval struct{ upkeep }

func removeOrphans(c *client) { c.maintain(orphanRemoval{}) }

func (orphanRemoval) run(ctx context.Context, s *session) (reply, error) {
	return planAndRun(ctx, s, maintenance.PlanOrphans, maintenance.OrphanOptions{OlderThan: 24 * time.Hour},
		func(r maintenance.OrphanReport) bool { return r.Files > 0 })
}

type manifestRewrite struct{ upkeep }

func rewriteManifests(c *client) { c.maintain(manifestRewrite{}) }

func (manifestRewrite) run(ctx context.Context, s *session) (reply, error) {
	return planAndRun(ctx, s, maintenance.PlanManifests, maintenance.ManifestOptions{},
		func(r maintenance.ManifestReport) bool { return r.SnapshotID != 0 })
}

// expiredSince tells whether a snapshot has expired after version n.
func (l *lake) expiredSince(n int) bool {
	gone := func(v version) int { return len(v.snapshots) - len(v.kept) }
	return gone(l.history()[l.now()]) > gone(l.history()[n])
}

// expiryExplains tells whether an operation failed for want of a snapshot that
// expired under it or, if it works with history, at any time.
func (l *lake) expiryExplains(r *record) bool {
	// An edit that misses a file reports a conflict, so that its caller tries again.
	if errors.Is(r.err, fs.ErrNotExist) || errors.Is(r.err, catalog.ErrConflict) && strings.Contains(r.err.Error(), "expired while it was being read") {
		return l.expiredSince(r.first)
	}
	switch r.op.(type) {
	case scan, changes, revert, publish, point:
		return l.expiredSince(0) && (errors.Is(r.err, metadata.ErrNoSnapshot) ||
			slices.ContainsFunc([]string{"expired", "earliest"}, func(word string) bool { return strings.Contains(r.err.Error(), word) }))
	}
	return false
}
