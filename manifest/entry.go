package manifest

import (
	"errors"
	"fmt"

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

// Parquet is the Format of a Parquet file.
const Parquet = "PARQUET"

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
	}
	return nil
}
