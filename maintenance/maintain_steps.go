package maintenance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// MaintainSkipProperty is the table property that lists, with commas, the steps that
// [Maintain] leaves out, or says "all".
const MaintainSkipProperty = "lakekit.maintain.skip"

// What is worth a run that nobody watches.
const (
	maintainMinFiles     = 5
	maintainDeletedShare = 0.1
	maintainMinManifests = 20
	// maintainReaders is how long a snapshot stays after it was replaced, for its readers.
	maintainReaders = time.Hour
)

type maintainOperation struct {
	name string
	// writes tells that it makes snapshots, which format version 1 does not take.
	writes bool
	run    func(ctx context.Context, t *table.Table, dryRun bool, step *MaintainStep) error
}

var maintainPasses = [][]maintainOperation{
	{{"expire", false, maintainHistory}, {"orphans", false, maintainOrphans}},
	{{"compact", true, maintainFiles}, {"rewrite-manifests", true, maintainManifests}},
}

// A maintainSkip is why a step does not apply to a table.
type maintainSkip string

func (s maintainSkip) Error() string { return string(s) }

func (op maintainOperation) perform(ctx context.Context, cat catalog.Catalog, name string, o MaintainOptions) MaintainStep {
	step, started := MaintainStep{Step: op.name}, time.Now()
	t, err := op.open(ctx, cat, name, o)
	if err == nil {
		err = op.run(ctx, t, o.DryRun, &step)
	}
	_, skipped := errors.AsType[maintainSkip](err)
	switch {
	case skipped:
		step.Status, step.Reason = MaintainSkipped, err.Error()
	case errors.Is(err, ErrGCDisabled):
		step.Status, step.Reason = MaintainSkipped, metadata.GCEnabled.Key+" is false"
	case err != nil && ctx.Err() != nil:
		step.Status, step.Reason = MaintainStopped, context.Cause(ctx).Error()
	case err != nil:
		step.Status, step.Reason = MaintainFailed, err.Error()
	case step.SnapshotsExpired+step.FilesDeleted+step.FilesRewritten == 0:
		step.Status = MaintainNotNeeded
	case o.DryRun:
		step.Status = MaintainPlanned
	default:
		step.Status = MaintainDone
	}
	step.Seconds = time.Since(started).Seconds()
	return step
}

func (op maintainOperation) open(ctx context.Context, cat catalog.Catalog, name string, o MaintainOptions) (*table.Table, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var options []table.Option
	if o.Open != nil {
		options = o.Open(name)
	}
	t, err := table.Open(ctx, cat, name, options...)
	if errors.Is(err, catalog.ErrNoTable) {
		return nil, maintainSkip("it was dropped or renamed meanwhile")
	}
	if err != nil {
		return nil, err
	}
	entry, err := t.Entry(ctx)
	if err != nil {
		return nil, err
	}
	if isPurging(entry) {
		return nil, maintainSkip("it is being purged")
	}
	return t, op.applies(entry.Metadata)
}

func (op maintainOperation) applies(meta *metadata.Table) error {
	skipped := strings.Fields(strings.ReplaceAll(meta.Properties[MaintainSkipProperty], ",", " "))
	for _, name := range skipped {
		// A misspelt step must not run, so none does.
		if !slices.Contains([]string{"all", "expire", "orphans", "compact", "rewrite-manifests"}, name) {
			return fmt.Errorf("table property %s has %.40q; it takes expire, orphans, compact, rewrite-manifests or all", MaintainSkipProperty, name)
		}
	}
	switch {
	case slices.Contains(skipped, "all") || slices.Contains(skipped, op.name):
		return maintainSkip(MaintainSkipProperty + " says so")
	case op.writes && meta.FormatVersion < 2:
		return maintainSkip("the table has format version 1")
	}
	return nil
}

func maintainHistory(ctx context.Context, t *table.Table, dryRun bool, step *MaintainStep) error {
	plan, err := PlanExpiry(ctx, t, ExpireOptions{AlwaysKeep: maintainReaders})
	if err != nil {
		return err
	}
	done := ExpiryReport{HeldBy: plan.HeldBy}
	switch {
	case len(plan.Snapshots)+len(plan.Refs) == 0: // Run would survey the catalog all the same
	case dryRun:
		done, err = plan.Preview(ctx)
	default:
		done, err = plan.Run(ctx)
	}
	step.SnapshotsExpired, step.FilesDeleted, step.BytesDeleted = int64(done.Expired), done.Files, done.Bytes
	if len(done.HeldBy) > 0 {
		step.Reason = fmt.Sprintf("consumers hold older snapshots: %q", done.HeldBy)
	}
	return err
}

func maintainOrphans(ctx context.Context, t *table.Table, dryRun bool, step *MaintainStep) error {
	plan, err := planOrphans(ctx, &orphanSearch{table: t, cutoff: time.Now().Add(-DefaultOrphanAge), ownerLater: true})
	if err != nil {
		return err
	}
	done := plan.OrphanReport
	if !dryRun {
		done, err = plan.Run(ctx)
	}
	step.FilesDeleted, step.BytesDeleted = done.Files, done.Bytes
	return err
}

func maintainFiles(ctx context.Context, t *table.Table, dryRun bool, step *MaintainStep) error {
	plan, err := PlanCompaction(ctx, t, CompactOptions{MinFiles: maintainMinFiles, DeletedShare: maintainDeletedShare})
	if err != nil {
		return err
	}
	if dryRun {
		step.FilesRewritten = int64(plan.Files + plan.DeleteFiles)
		return nil
	}
	done, err := plan.Run(ctx)
	step.FilesRewritten, step.FilesWritten = int64(done.RemovedFiles+done.RemovedDeleteFiles), int64(done.AddedFiles)
	return err
}

func maintainManifests(ctx context.Context, t *table.Table, dryRun bool, step *MaintainStep) error {
	entry, err := t.Entry(ctx)
	if err != nil {
		return err
	}
	property := metadata.ManifestMinCountToMerge
	property.Default = maintainMinManifests
	least, err := property.Get(entry.Metadata.Properties)
	if err != nil {
		return err
	}
	plan, err := PlanManifests(ctx, t, ManifestOptions{})
	if err != nil || int64(plan.Rewritten) < least {
		return err
	}
	if dryRun {
		step.FilesRewritten = int64(plan.Rewritten)
		return nil
	}
	done, err := plan.Run(ctx)
	step.FilesRewritten, step.FilesWritten = int64(done.Replaced), int64(done.Written)
	return err
}
