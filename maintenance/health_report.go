package maintenance

import (
	"slices"
	"time"
)

// A HealthReport measures a table's main branch and its history, and says what would
// help. What it says that compact, expire and rewrite-manifests would do comes from
// their own plans, under default options. Its tags are the names that lakectl prints.
type HealthReport struct {
	Table string `iceberg:"table"`
	// Findings has one for each [Topic], in their order.
	Findings []Finding `iceberg:"findings"`

	Files      FileHealth      `iceberg:"files"`
	Deletes    DeleteHealth    `iceberg:"deletes"`
	Snapshots  SnapshotHealth  `iceberg:"snapshots"`
	Metadata   MetadataHealth  `iceberg:"metadata"`
	Partitions PartitionHealth `iceberg:"partitions"`
	Freshness  FreshnessHealth `iceberg:"freshness"`
}

// NeedsAttention reports whether any finding does.
func (r HealthReport) NeedsAttention() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Attention })
}

// FileHealth measures the data files.
type FileHealth struct {
	Count       int64 `iceberg:"count"`
	Bytes       int64 `iceberg:"bytes"`
	Rows        int64 `iceberg:"rows"` // deleted ones too
	TargetBytes int64 `iceberg:"target_bytes"`
	// Small files are under three quarters of the target size.
	Small int64 `iceberg:"small"`
	// A compaction would rewrite ToCompact files, into at least AfterCompaction.
	ToCompact       int64 `iceberg:"to_compact"`
	AfterCompaction int64 `iceberg:"after_compaction"`
	Sizes           Sizes `iceberg:"sizes"`
}

// A SizeBucket counts the data files from a size up to that of the next bucket.
type SizeBucket struct {
	FromBytes int64 `iceberg:"from_bytes"`
	Files     int64 `iceberg:"files"`
	Bytes     int64 `iceberg:"bytes"`
}

// DeleteHealth measures the delete files and vectors.
type DeleteHealth struct {
	Files     int64 `iceberg:"files"`
	Positions int64 `iceberg:"positions"`
	Keys      int64 `iceberg:"keys"` // of equality deletes
	// MostOnOneFile is how many of them a read of one data file may have to open.
	MostOnOneFile int64 `iceberg:"most_on_one_file"`
	// ToDrop is how many a compaction would drop.
	ToDrop int64 `iceberg:"to_drop"`
}

// SnapshotHealth measures the history.
type SnapshotHealth struct {
	Count  int64      `iceberg:"count"`
	Oldest *time.Time `iceberg:"oldest"`
	// ToExpire is how many an expiry would remove. The consumers in HeldBy keep more.
	ToExpire int64    `iceberg:"to_expire"`
	HeldBy   []string `iceberg:"held_by"`
}

// MetadataHealth measures what every commit writes, and every scan reads first.
type MetadataHealth struct {
	Bytes         int64 `iceberg:"bytes"` // of the JSON, about
	Manifests     int64 `iceberg:"manifests"`
	ManifestBytes int64 `iceberg:"manifest_bytes"`
	// ToRewrite is how many manifests a rewrite would replace.
	ToRewrite int64 `iceberg:"to_rewrite"`
	// PilingUp tells that metadata files drop out of the log, and are not deleted.
	PilingUp bool `iceberg:"piling_up"`
}

// PartitionHealth measures the partitions of the current spec, if it has fields.
type PartitionHealth struct {
	Count        int64  `iceberg:"count"`
	MedianBytes  int64  `iceberg:"median_bytes"`
	LargestBytes int64  `iceberg:"largest_bytes"`
	Largest      string `iceberg:"largest"`
}

// FreshnessHealth measures the commits that changed rows; a compaction is not one.
type FreshnessHealth struct {
	LastWrite *time.Time `iceberg:"last_write"`
	// LongestGapSeconds is the longest wait between those in the history. It is 0 if they
	// are too few, or too close together, to show a rhythm.
	LongestGapSeconds int64 `iceberg:"longest_gap_seconds"`
}
