package maintenance

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/lakekit/lakekit/storage"
)

// A FaultKind sorts faults.
type FaultKind string

// The kinds of [Fault].
const (
	FaultMissing   FaultKind = "missing"   // the file does not exist
	FaultSize      FaultKind = "size"      // it is not as long as recorded
	FaultDamaged   FaultKind = "damaged"   // it cannot be decoded as what it is said to be
	FaultCount     FaultKind = "count"     // a manifest list or a summary miscounts files or rows
	FaultSequence  FaultKind = "sequence"  // sequence numbers are out of order
	FaultDuplicate FaultKind = "duplicate" // a file is live twice, or has two deletion vectors
	FaultRowIDs    FaultKind = "row-ids"   // row IDs overlap, or would be given again
	FaultMetadata  FaultKind = "metadata"  // the metadata's logs, ancestry or IDs disagree
	FaultPartition FaultKind = "partition" // a file or a row is outside its stated partition
	FaultBounds    FaultKind = "bounds"    // a value is outside its column's bounds
	FaultMetrics   FaultKind = "metrics"   // a count of values, nulls or NaNs is wrong
	FaultUnchecked FaultKind = "unchecked" // of warnings only: lakekit cannot read it
)

// A Fault is one thing that is wrong with one file.
type Fault struct {
	Kind FaultKind
	File string
	// SnapshotID is a snapshot that has the fault, the newest on its branch, or 0.
	SnapshotID int64
	Problem    string
}

func (f Fault) String() string { return f.File + ": " + f.Problem }

// FaultOf describes a file that is missing or cannot be decoded, given the error
// from reading it. It is for a table too damaged to open, and so to [Verify].
func FaultOf(file string, err error) Fault {
	if errors.Is(err, fs.ErrNotExist) {
		return Fault{Kind: FaultMissing, File: file, Problem: "it does not exist"}
	}
	problem := err.Error()
	if _, after, named := strings.Cut(problem, file+": "); named {
		problem = after
	}
	return Fault{Kind: FaultDamaged, File: file, Problem: problem}
}

// An outage is an error of the storage itself, which proves nothing about a file.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

func isOutage(err error) bool {
	_, is := errors.AsType[outage](err)
	return is || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// An outageStore marks its outages, so that they can be told from what decoders say.
type outageStore struct{ storage.Store }

func (s outageStore) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	f, err := s.Store.Open(ctx, location, size)
	if err != nil {
		return nil, markOutage(err)
	}
	return outageFile{f}, nil
}

type outageFile struct{ storage.File }

func (f outageFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	return n, markOutage(err)
}

func markOutage(err error) error {
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return outage{err}
}
