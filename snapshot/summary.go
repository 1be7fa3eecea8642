package snapshot

import (
	"maps"
	"strconv"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
)

const (
	addedFiles         = "added-data-files"
	removedFiles       = "deleted-data-files"
	removedDeleteFiles = "removed-delete-files"
	removedVectors     = "removed-dvs"
	totalFiles         = "total-data-files"
)

// sizes measures a set of files.
type sizes struct {
	dataFiles, positionFiles, vectors, equalityFiles int64
	records, positions, equalities                   int64
	bytes                                            int64
}

func (s *sizes) add(f *manifest.DataFile) {
	files, rows, bytes := &s.dataFiles, &s.records, f.Size
	switch {
	case f.IsVector():
		files, rows, bytes = &s.vectors, &s.positions, f.ContentSize
	case f.Content == manifest.PositionDeletes:
		files, rows = &s.positionFiles, &s.positions
	case f.Content == manifest.EqualityDeletes:
		files, rows = &s.equalityFiles, &s.equalities
	}
	*files++
	*rows += f.Records
	s.bytes += bytes
}

func (s *sizes) deleteFiles() int64 { return s.positionFiles + s.vectors + s.equalityFiles }

// A tally counts what one snapshot adds and removes.
type tally struct {
	added, removed sizes
	lifted         int64 // removed deletes whose data files may stay
	partitions     partitionSet
}

func (t *tally) add(f *manifest.DataFile) {
	t.added.add(f)
	t.partitions.add(f)
}

func (t *tally) remove(f *manifest.DataFile, lifted bool) {
	t.removed.add(f)
	t.partitions.add(f)
	if lifted {
		t.lifted += f.Records
	}
}

// operation tells other engines what they need not look for: an append removes no
// rows, and a delete brings none in, not even by lifting earlier deletes.
func (t *tally) operation() string {
	switch {
	case t.removed == sizes{} && t.added.deleteFiles() == 0:
		return "append"
	case t.added.dataFiles == 0 && t.lifted <= t.added.positions+t.added.equalities:
		return "delete"
	}
	return "overwrite"
}

// summary returns the summary of parent's child, under the keys that Java uses.
func (t *tally) summary(parent *metadata.Snapshot, given map[string]string) map[string]string {
	partitions := 0
	for _, tuples := range t.partitions {
		partitions += len(tuples)
	}
	summary := make(map[string]string, 12+len(given))
	maps.Copy(summary, given)
	summary["operation"] = t.operation()
	summary["engine-name"] = "lakekit"
	summary["changed-partition-count"] = strconv.Itoa(partitions)
	set := func(key string, n int64, wanted bool) {
		if wanted {
			summary[key] = strconv.FormatInt(n, 10)
		} else {
			delete(summary, key)
		}
	}
	in, out := &t.added, &t.removed
	for _, count := range [...]struct {
		added, removed, total string
		in, out               int64
	}{
		{addedFiles, removedFiles, totalFiles, in.dataFiles, out.dataFiles},
		{"added-records", "deleted-records", "total-records", in.records, out.records},
		{"added-files-size", "removed-files-size", "total-files-size", in.bytes, out.bytes},
		{"added-delete-files", removedDeleteFiles, "total-delete-files", in.deleteFiles(), out.deleteFiles()},
		{"added-position-deletes", "removed-position-deletes", "total-position-deletes", in.positions, out.positions},
		{"added-equality-deletes", "removed-equality-deletes", "total-equality-deletes", in.equalities, out.equalities},
		{"added-position-delete-files", "removed-position-delete-files", "", in.positionFiles, out.positionFiles},
		{"added-equality-delete-files", "removed-equality-delete-files", "", in.equalityFiles, out.equalityFiles},
		{"added-dvs", removedVectors, "", in.vectors, out.vectors},
	} {
		set(count.added, count.in, count.in > 0)
		set(count.removed, count.out, count.out > 0)
		if count.total != "" {
			before, known := countOf(parent, count.total)
			total := before + count.in - count.out
			set(count.total, total, known && total >= 0)
		}
	}
	return summary
}

// countOf returns a number from a summary. A total that a snapshot lacks stays
// unknown from then on.
func countOf(snap *metadata.Snapshot, key string) (n int64, known bool) {
	if snap == nil {
		return 0, true
	}
	n, err := strconv.ParseInt(snap.Summary[key], 10, 64)
	return n, err == nil && n >= 0
}
