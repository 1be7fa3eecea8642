package snapshot

import (
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/partition"
)

// Task is a Parquet data file that a scan must read.
type Task struct {
	Path           string
	Size, Records  int64
	SequenceNumber int64  // the age of its rows
	FirstRowID     *int64 // nil if its rows inherit no IDs; shared
	SpecID         int
	SortOrderID    int             // 0: unsorted, or not known
	Partition      partition.Tuple // shared between tasks: do not change it
	AllMatch       bool            // statistics prove that every row passes the filter, deleted or not

	// Deletes may remove some of its rows. They do not depend on the scan's filter,
	// and are shared between tasks: do not change them.
	Deletes []*Delete
}

// TaskOf returns a task that reads all of a file, with no deletes.
func TaskOf(f *manifest.DataFile) Task {
	return Task{Path: f.Path, Size: f.Size, Records: f.Records, FirstRowID: f.FirstRowID, SpecID: f.SpecID, Partition: f.Partition}
}

// File describes the task's data file, well enough for [Change] to remove it.
func (t Task) File() manifest.DataFile {
	return manifest.DataFile{
		Path: t.Path, Format: manifest.Parquet, SpecID: t.SpecID, Partition: t.Partition, Records: t.Records, Size: t.Size,
		FirstRowID: t.FirstRowID,
	}
}

// LiveRecords returns how many of the file's rows are not deleted, if metadata
// proves it. Of deletes only a vector does: a delete file may name a row twice.
func (t Task) LiveRecords() (n int64, known bool) {
	switch {
	case len(t.Deletes) == 0:
		return t.Records, true
	case len(t.Deletes) == 1 && t.Deletes[0].IsVector() && t.Deletes[0].Records <= t.Records:
		return t.Records - t.Deletes[0].Records, true
	}
	return 0, false
}

// Plan is the files that a scan must read, and how many each step of pruning spared it.
type Plan struct {
	Tasks []Task // oldest rows first
	Pruning
}

// Pruning counts what each step of planning spared a scan.
type Pruning struct {
	Manifests, ManifestsSkipped int

	// Files counts the snapshot's live data files: the tasks and the three below.
	Files                   int
	FilesSkippedByManifest  int
	FilesSkippedByPartition int
	FilesSkippedByMetrics   int

	// DeleteFiles counts the delete files and vectors that apply to the tasks.
	DeleteFiles int
}

// FilesSkipped adds up the data files that the three steps ruled out.
func (p Pruning) FilesSkipped() int {
	return p.FilesSkippedByManifest + p.FilesSkippedByPartition + p.FilesSkippedByMetrics
}
