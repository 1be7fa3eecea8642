package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// Content says what a file holds.
type Content int

// The contents of a file, numbered as in the format.
const (
	Data Content = iota
	PositionDeletes
	EqualityDeletes
)

// The formats of a file. A Puffin file holds deletion vectors.
const (
	Parquet = "PARQUET"
	Puffin  = "PUFFIN"
)

// DeletedPathID is the field ID of file_path in a position delete file.
const DeletedPathID = 2147483546

// DataFile describes a file of rows or of deletes.
type DataFile struct {
	Content   Content
	Path      string
	Format    string
	SpecID    int
	Partition partition.Tuple // a value for each field of the spec
	Records   int64
	Size      int64 // in bytes

	Metrics            []schema.Metrics
	SplitOffsets       []int64 // where the row groups start, ascending
	SortOrderID        int     // 0: unsorted, or not known
	KeyMetadata        []byte  // of an encrypted file
	EqualityIDs        []int   // the key columns of equality deletes
	ReferencedDataFile string  // the one file that position deletes apply to, if known

	// ContentOffset and ContentSize place a deletion vector in its file, which
	// others may share. They are 0 for anything else.
	ContentOffset, ContentSize int64
	// FirstRowID is the _row_id that a data file's first row inherits. It is nil
	// until a commit in format version 3 assigns it.
	FirstRowID *int64
}

// IsVector reports whether f is a deletion vector.
func (f *DataFile) IsVector() bool {
	return f.Content == PositionDeletes && strings.EqualFold(f.Format, Puffin)
}

// Target returns the only data file from which f deletes rows, or "" if f may
// delete from several, or is no position delete file or vector.
func (f *DataFile) Target() string {
	if f.Content != PositionDeletes {
		return ""
	}
	if f.ReferencedDataFile == "" {
		for i := range f.Metrics {
			if m := &f.Metrics[i]; m.FieldID == DeletedPathID && bytes.Equal(m.Lower, m.Upper) {
				return string(m.Lower)
			}
		}
	}
	return f.ReferencedDataFile
}

// Status says what the snapshot that wrote a manifest did to one of its files.
type Status int

// The statuses of an entry, numbered as in the format.
const (
	Existing Status = iota
	Added
	Deleted
)

// Entry is a file with its history. Entries that were read have their inherited
// numbers filled in.
type Entry struct {
	Status     Status
	SnapshotID int64 // that added the file or, if Deleted, removed it

	// SequenceNumber is the age of the rows, which decides the deletes that apply
	// to them. FileSequenceNumber is that of the commit that added the file. Either
	// may be Unknown: an Added entry then takes that of its commit.
	SequenceNumber, FileSequenceNumber int64

	File DataFile
}

// Unknown stands for a count or sequence number that is not recorded.
const Unknown = -1

// check is the test that entries pass when they are read and when they are
// written. named says that the location and format are there.
func (e *Entry) check(named, deletes bool) error {
	switch f := &e.File; {
	case e.Status < Existing || e.Status > Deleted:
		return errors.New("it has no valid status")
	case !named || f.Records < 0 || f.Size < 0:
		return errors.New("it lacks its location, format, size or count of records")
	case f.Content < Data || f.Content > EqualityDeletes || (f.Content != Data) != deletes:
		return fmt.Errorf("its content %d does not belong in this manifest", f.Content)
	case e.SequenceNumber < Unknown || e.SequenceNumber == Unknown && e.Status == Existing:
		return errors.New("it has no sequence number")
	case f.ContentOffset < 0 || f.ContentSize < 0 || f.FirstRowID != nil && *f.FirstRowID < 0:
		return errors.New("its content offset, content size or first row ID is negative")
	}
	return nil
}
