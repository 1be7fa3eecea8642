package manifest

import (
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// MaxFileBytes is the size of the largest manifest or list that should be read.
const MaxFileBytes = 256 << 20

const (
	maxManifests = 1_000_000 // in a list
	maxSummaries = 4_000_000 // of partition fields, in all manifests of a list
)

// File is a manifest, as its list describes it.
type File struct {
	Path    string
	Length  int64
	SpecID  int
	Deletes bool // it lists delete files, not data files

	SnapshotID        int64 // that added the manifest
	SequenceNumber    int64 // of that snapshot
	MinSequenceNumber int64 // of its live files

	Added, Existing, Deleted Count
	Partitions               []Summary // one for each field of the spec, or none
	KeyMetadata              []byte    // of an encrypted manifest

	// FirstRowID starts the IDs that its data files inherit. It is nil in a
	// snapshot from before format version 3.
	FirstRowID *int64
}

// Count is the size of a manifest's entries of one status. In a version 1 list,
// either number may be Unknown.
type Count struct{ Files, Rows int64 }

// Summary covers the values of one partition field in a manifest.
type Summary struct {
	Lower, Upper    schema.Value // of the values other than null and NaN
	NoNulls, NoNaNs bool
}

// Unlisted returns a File of which only the location and the snapshot are known.
func Unlisted(path string, snapshotID int64) File {
	unknown := Count{Unknown, Unknown}
	return File{
		Path: path, Length: Unknown, SpecID: Unknown, SnapshotID: snapshotID,
		Added: unknown, Existing: unknown, Deleted: unknown,
	}
}

// Counted reports whether all of the manifest's counts are known.
func (f *File) Counted() bool {
	return min(f.Added.Files, f.Added.Rows, f.Existing.Files, f.Existing.Rows, f.Deleted.Files, f.Deleted.Rows) >= 0
}

// LiveFiles returns the number of added and existing files, or Unknown.
func (f *File) LiveFiles() int64 {
	if f.Added.Files < 0 || f.Existing.Files < 0 {
		return Unknown
	}
	return f.Added.Files + f.Existing.Files
}

// MayHold reports whether the summaries leave room for a file in the given
// partition, whose fields have the given types.
func (f *File) MayHold(tuple partition.Tuple, types []schema.Type) bool {
	if len(f.Partitions) != len(types) || len(tuple) != len(types) {
		return true
	}
	for i, v := range tuple {
		if !f.Partitions[i].mayHold(schema.KindOf(types[i]), v) {
			return false
		}
	}
	return true
}
