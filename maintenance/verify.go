package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// VerifyOptions says how closely [Verify] looks.
type VerifyOptions struct {
	// ReadData reads every data file and delete file, and holds its rows against
	// the counts, bounds and partition that its manifest gives.
	ReadData bool
}

// A VerifyReport is what [Verify] found. The table is sound if it has no Faults.
type VerifyReport struct {
	Faults []Fault
	// Warnings do not keep lakekit from reading the right rows: oddities that other
	// tools leave behind, and files in formats that could not be looked into.
	Warnings []Fault

	Snapshots, Manifests int64
	Files, Bytes         int64 // of data, deletes and statistics
	RowsRead             int64
}

// Verify checks every snapshot of a table against its files, which it reads from
// storage and never from a cache. It changes nothing, and goes on past a fault. An
// error means that it could not look, as when storage does not answer.
//
// The handle's progress callback is told the snapshots checked or, with ReadData, the
// rows read.
func Verify(ctx context.Context, t *table.Table, o VerifyOptions) (VerifyReport, error) {
	entry, err := t.Entry(ctx)
	if err != nil {
		return VerifyReport{}, err
	}
	// An expiry that runs meanwhile deletes files, rightly. So look again, and at last
	// leave out what is missing from snapshots that are gone.
	for pass := 1; ; pass++ {
		v := newVerifier(t, entry, o)
		if err := v.run(ctx); err != nil {
			return VerifyReport{}, fmt.Errorf("verify %s: %w", t.Name(), err)
		}
		report, before := v.report, entry
		if len(report.Faults) == 0 {
			return report, nil
		}
		if entry, err = t.Entry(ctx); err != nil {
			return VerifyReport{}, err
		}
		found := len(report.Faults)
		report.Faults = slices.DeleteFunc(report.Faults, func(f Fault) bool {
			return f.Kind == FaultMissing && entry.Location != before.Location && !entry.Metadata.HasSnapshot(f.SnapshotID)
		})
		if len(report.Faults) == found || pass == 3 {
			return report, nil
		}
	}
}

// A verifier makes one pass over one version of a table.
type verifier struct {
	VerifyOptions
	table *table.Table
	entry *catalog.Entry
	meta  *metadata.Table
	files storage.Files

	live  liveFiles
	spans []rowIDSpan
	// Fingerprints of what has been checked: a table may reach millions of files.
	checked, stored printSet

	mu     sync.Mutex // guards the rest
	report VerifyReport
	noted  map[Fault]bool
	// deleted waits until all of a snapshot's data files are known.
	deleted []lastPosition
}

func newVerifier(t *table.Table, entry *catalog.Entry, o VerifyOptions) *verifier {
	files := storage.Files{Store: outageStore{entry.Files.Store}}
	return &verifier{
		VerifyOptions: o, table: t, meta: entry.Metadata, files: files,
		entry: &catalog.Entry{Location: entry.Location, Metadata: entry.Metadata, Files: files},
		live:  liveFiles{manifests: map[manifestUse]*heldManifest{}}, noted: map[Fault]bool{},
	}
}

func (v *verifier) run(ctx context.Context) error {
	snapshots, err := v.checkMetadata(ctx)
	if err != nil {
		return err
	}
	if err := v.checkSnapshots(ctx, snapshots); err != nil {
		return err
	}
	if err := v.checkRowIDs(ctx); err != nil {
		return err
	}
	for _, list := range [][]Fault{v.report.Faults, v.report.Warnings} {
		slices.SortFunc(list, func(a, b Fault) int {
			return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.File, b.File), cmp.Compare(a.Problem, b.Problem))
		})
	}
	return ctx.Err()
}

// A suspect is a file that is being checked, and the snapshot that led to it.
type suspect struct {
	v        *verifier
	file     string
	snapshot int64
}

func (s suspect) fault(kind FaultKind, format string, args ...any) {
	s.note(&s.v.report.Faults, kind, fmt.Sprintf(format, args...))
}

func (s suspect) warn(kind FaultKind, format string, args ...any) {
	s.note(&s.v.report.Warnings, kind, fmt.Sprintf(format, args...))
}

// note keeps a fault once, however many snapshots share it.
func (s suspect) note(list *[]Fault, kind FaultKind, problem string) {
	s.v.mu.Lock()
	defer s.v.mu.Unlock()
	if f := (Fault{Kind: kind, File: s.file, Problem: problem}); !s.v.noted[f] {
		s.v.noted[f], f.SnapshotID = true, s.snapshot
		*list = append(*list, f)
	}
}

// blame makes a fault of an error from reading the file. It returns only those
// that say nothing about the file.
func (s suspect) blame(err error) error {
	switch {
	case err == nil:
	case isOutage(err):
		return err
	case errors.Is(err, errors.ErrUnsupported):
		s.warn(FaultUnchecked, "%v", err)
	default:
		f := FaultOf(s.file, err)
		s.fault(f.Kind, "%s", f.Problem)
	}
	return nil
}
