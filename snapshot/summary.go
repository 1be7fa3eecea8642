package snapshot

import (
	"maps"
	"strconv"

	"github.com/lakekit/lakekit/metadata"
)

const (
	addedFiles = "added-data-files"
	totalFiles = "total-data-files"
)

// summarize returns the summary of the snapshot that applies c to parent.
func summarize(parent *metadata.Snapshot, c Change) map[string]string {
	type specTuple struct {
		specID int
		tuple  string
	}
	var records, bytes int64
	partitions := map[specTuple]bool{}
	for i := range c.Added {
		file := &c.Added[i]
		records += file.Records
		bytes += file.Size
		partitions[specTuple{file.SpecID, file.Partition.Key()}] = true
	}

	summary := make(map[string]string, 12+len(c.Summary))
	maps.Copy(summary, c.Summary)
	summary["operation"] = "append"
	summary["engine-name"] = "lakekit"
	summary["changed-partition-count"] = strconv.Itoa(len(partitions))
	for _, count := range [...]struct {
		added, total string
		n            int64
	}{
		{addedFiles, totalFiles, int64(len(c.Added))},
		{"added-records", "total-records", records},
		{"added-files-size", "total-files-size", bytes},
		{"added-delete-files", "total-delete-files", 0},
		{"added-position-deletes", "total-position-deletes", 0},
		{"added-equality-deletes", "total-equality-deletes", 0},
	} {
		delete(summary, count.added)
		delete(summary, count.total)
		if count.n > 0 {
			summary[count.added] = strconv.FormatInt(count.n, 10)
		}
		if before, known := totalOf(parent, count.total); known {
			summary[count.total] = strconv.FormatInt(before+count.n, 10)
		}
	}
	return summary
}

// totalOf returns a running total. One that a snapshot lacks stays unknown from then on.
func totalOf(snap *metadata.Snapshot, key string) (total int64, known bool) {
	if snap == nil {
		return 0, true
	}
	total, err := strconv.ParseInt(snap.Summary[key], 10, 64)
	return total, err == nil && total >= 0
}
