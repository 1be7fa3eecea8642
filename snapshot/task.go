package snapshot

import "github.com/lakekit/lakekit/partition"

// Task is a Parquet data file that a scan must read.
type Task struct {
	Path           string
	Size, Records  int64
	SequenceNumber int64  // the age of its rows
	FirstRowID     *int64 // nil if its rows inherit no IDs; shared
	SpecID         int
	Partition      partition.Tuple // shared between tasks: do not change it
	AllMatch       bool            // statistics prove that every row passes the filter
}

// Plan is the files that a scan must read, and how many each step of pruning spared it.
type Plan struct {
	Tasks []Task // oldest rows first

	Manifests, ManifestsSkipped int

	// Files counts the snapshot's live data files: the tasks and the three below.
	Files                   int
	FilesSkippedByManifest  int
	FilesSkippedByPartition int
	FilesSkippedByMetrics   int
}
