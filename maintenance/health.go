package maintenance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/table"
)

// Health measures a table from its metadata and manifests. It changes nothing.
func Health(ctx context.Context, t *table.Table) (HealthReport, error) {
	entry, err := t.Entry(ctx)
	if err != nil {
		return HealthReport{}, err
	}
	c := checkup{HealthReport: HealthReport{Table: t.Name()}, table: t, entry: entry, now: time.Now()}
	c.head, err = entry.Metadata.Head(metadata.Main)
	for _, measure := range []func(context.Context) error{c.measureFiles, c.measureDeletes, c.measureMetadata, c.measureHistory, c.askPlans} {
		if err == nil {
			err = measure(ctx)
		}
	}
	if err != nil {
		return HealthReport{}, fmt.Errorf("health of %s: %w", t.Name(), err)
	}
	c.Findings = []Finding{c.onFiles(), c.onDeletes(), c.onSnapshots(), c.onMetadata(), c.onSkew(), c.onFreshness()}
	return c.HealthReport, nil
}

// A checkup fills one report.
type checkup struct {
	HealthReport
	table *table.Table
	entry *catalog.Entry
	head  *metadata.Snapshot
	now   time.Time

	// Why there is no plan to rewrite files or manifests, and none to expire.
	unwritable, unexpirable error
	expiringRefs            int
}

func (c *checkup) measureFiles(ctx context.Context) (err error) {
	meta, files := c.entry.Metadata, &c.Files
	if files.TargetBytes, err = metadata.TargetFileSize.Get(meta.Properties); err != nil {
		return err
	}
	live, err := snapshot.NewStream(ctx, c.entry.Files, meta, c.head, nil)
	if err != nil {
		return err
	}
	files.Sizes = NewSizes()
	partitions, spec := map[string]int64{}, meta.Spec()
	var largest partition.Tuple
	for task, err := range live.Tasks(ctx) {
		if err != nil {
			return err
		}
		files.Sizes.Add(task.Size)
		files.Count, files.Bytes, files.Rows = files.Count+1, files.Bytes+task.Size, files.Rows+task.Records
		if !nearlyFull(task.Size, files.TargetBytes) {
			files.Small++
		}
		c.Deletes.MostOnOneFile = max(c.Deletes.MostOnOneFile, int64(len(task.Deletes)))
		if task.SpecID == spec.ID() && len(task.Partition) > 0 {
			key := task.Partition.Key()
			if partitions[key] += task.Size; partitions[key] >= c.Partitions.LargestBytes {
				c.Partitions.LargestBytes, largest = partitions[key], task.Partition
			}
		}
	}
	if sizes := slices.Sorted(maps.Values(partitions)); len(sizes) > 0 {
		c.Partitions.Count, c.Partitions.MedianBytes = int64(len(sizes)), sizes[(len(sizes)-1)/2]
		c.Partitions.Largest = partition.Path(spec, meta.Schema(), largest)
	}
	return nil
}

func (c *checkup) measureDeletes(ctx context.Context) error {
	reach, err := snapshot.PlanDeletes(ctx, c.entry.Files, c.entry.Metadata, c.head, nil)
	if err != nil {
		return err
	}
	for _, d := range reach.Deletes {
		if c.Deletes.Files++; d.Content == manifest.EqualityDeletes {
			c.Deletes.Keys += d.Records
		} else {
			c.Deletes.Positions += d.Records
		}
	}
	return nil
}

func (c *checkup) measureMetadata(ctx context.Context) error {
	meta := c.entry.Metadata
	list, listErr := snapshot.Manifests(ctx, c.entry.Files, meta, c.head)
	c.Metadata.Bytes, c.Metadata.Manifests = int64(meta.Size()), int64(len(list))
	for i := range list {
		c.Metadata.ManifestBytes += list[i].Length
	}
	log, logErr := meta.MetadataLog()
	kept, keptErr := metadata.PreviousVersionsMax.Get(meta.Properties)
	deleted, deletedErr := metadata.DeleteAfterCommit.Get(meta.Properties)
	c.Metadata.PilingUp = !deleted && int64(len(log)) >= max(kept, 1)
	return errors.Join(listErr, logErr, keptErr, deletedErr)
}

// A rhythm is told from at least a few writes that span rhythmSpan.
const (
	fewWrites  = 5
	rhythmSpan = time.Hour
)

func (c *checkup) measureHistory(context.Context) error {
	meta := c.entry.Metadata
	c.Snapshots.Count = int64(meta.NumSnapshots())
	for snap, err := range meta.Snapshots() {
		if err != nil {
			return err
		}
		if c.Snapshots.Oldest == nil || snap.Time().Before(*c.Snapshots.Oldest) {
			c.Snapshots.Oldest = new(snap.Time())
		}
	}
	if c.head == nil {
		return nil
	}
	var writes []time.Time // newest first
	var longest time.Duration
	for snap, err := range meta.Ancestors(c.head.ID) {
		if err != nil {
			return err
		}
		if snap.Operation() == "replace" {
			continue
		}
		if n := len(writes); n > 0 {
			longest = max(longest, writes[n-1].Sub(snap.Time()))
		}
		writes = append(writes, snap.Time())
	}
	if len(writes) > 0 {
		c.Freshness.LastWrite = new(writes[0])
	}
	if len(writes) >= fewWrites && writes[0].Sub(writes[len(writes)-1]) >= rhythmSpan {
		c.Freshness.LongestGapSeconds = int64(math.Ceil(longest.Seconds()))
	}
	return nil
}

func (c *checkup) askPlans(ctx context.Context) error {
	if c.unexpirable = checkGCEnabled(c.entry.Metadata); c.unexpirable == nil {
		expiry, err := PlanExpiry(ctx, c.table, ExpireOptions{})
		if err != nil {
			return err
		}
		c.Snapshots.ToExpire, c.Snapshots.HeldBy, c.expiringRefs = int64(len(expiry.Snapshots)), expiry.HeldBy, len(expiry.Refs)
	}
	if c.unwritable = snapshot.CheckWritable(c.entry.Metadata); c.unwritable != nil {
		return nil //nolint:nilerr // the report says so
	}
	compaction, err := PlanCompaction(ctx, c.table, CompactOptions{})
	if err != nil {
		return err
	}
	c.Files.ToCompact, c.Deletes.ToDrop = int64(compaction.Files), int64(compaction.DeleteFiles)
	for _, g := range compaction.Groups {
		c.Files.AfterCompaction += 1 + (g.Bytes-1)/c.Files.TargetBytes
	}
	manifests, err := PlanManifests(ctx, c.table, ManifestOptions{})
	if err != nil {
		return err
	}
	c.Metadata.ToRewrite = int64(manifests.Rewritten)
	return nil
}
