package table

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/lakekit/lakekit/manifest"
)

// FileInfo describes a data file or a delete file.
type FileInfo struct {
	Path, Format string
	Content      manifest.Content
	Partition    Partition
	// Rows counts deleted rows too. The Bytes of a deletion vector are its own, since
	// many share a file.
	Rows, Bytes int64
	// DataFile is set for deletes of positions that are all in that one file.
	DataFile string
	// SnapshotID added the file. SequenceNumber is the age of its rows.
	SnapshotID, SequenceNumber int64
	// Columns covers those of the scan's columns that have statistics.
	Columns []ColumnInfo
}

// ColumnInfo is what a manifest says of one column in one file.
type ColumnInfo struct {
	ID   int
	Name string
	// A count is -1 if it is not known.
	Bytes, Values, Nulls, NaNs int64
	Bounds
}

// Bounds cover values, as text. Each is nil if it is not known. Those of long
// strings and bytes are cut short, so they need not be values of any row.
type Bounds struct{ Lower, Upper *string }

// A Partition is the values that a file's rows share, under one spec.
type Partition struct {
	SpecID int
	Values []PartitionValue
}

// A PartitionValue is a field of a spec with its value as people write it, such as
// "2026-07" for a month. Text is nil for null.
type PartitionValue struct {
	Field string
	Text  *string
}

// String returns text such as "at_day=2026-07-25, city=NULL".
func (p Partition) String() string {
	parts := make([]string, len(p.Values))
	for i, v := range p.Values {
		parts[i] = v.Field + "=" + *cmp.Or(v.Text, new("NULL"))
	}
	return strings.Join(parts, ", ")
}

// PartitionInfo sums up the files of a partition.
type PartitionInfo struct {
	Partition Partition
	// Rows, Files and Bytes are of the data files, before any deletes.
	Rows, Files, Bytes int64
	// DeleteRows counts the entries of the delete files.
	DeleteFiles, DeleteRows int64
	// SnapshotID added the newest file.
	SnapshotID int64
}

// ManifestInfo describes a manifest.
type ManifestInfo struct {
	manifest.File
	// Bounds covers the values of each partition field, by its name.
	Bounds map[string]Bounds
}

// Files yields the data files that may hold the scan's rows, and the delete files
// of the partitions that may. It opens none of them, and holds one manifest at a
// time. An error ends it.
func (s *Scan) Files(ctx context.Context) iter.Seq2[FileInfo, error] {
	return func(yield func(FileInfo, error) bool) {
		d, err := s.describer(ctx)
		if err != nil {
			yield(FileInfo{}, err)
			return
		}
		for e, err := range d.entries(ctx) {
			var info FileInfo
			if err == nil {
				info, err = d.file(&e)
			}
			if !yield(info, s.table.named(err)) || err != nil {
				return
			}
		}
	}
}

// Partitions sums up [Scan.Files] by partition, in order of spec and values.
func (s *Scan) Partitions(ctx context.Context) ([]PartitionInfo, error) {
	d, err := s.describer(ctx)
	if err != nil {
		return nil, err
	}
	infos, err := d.partitions(ctx)
	return infos, s.table.named(err)
}

// Manifests returns every manifest of the scan's snapshot, newest first.
func (s *Scan) Manifests(ctx context.Context) ([]ManifestInfo, error) {
	d, err := s.describer(ctx)
	if err != nil {
		return nil, err
	}
	infos, err := d.manifests(ctx)
	return infos, s.table.named(err)
}
