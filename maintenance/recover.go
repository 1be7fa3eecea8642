package maintenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// maxPassedOver ends a search early. A fault that so many versions share is no failed
// commit, and going on would end at a version with few of the table's rows, or none.
const maxPassedOver = 10

// ErrNoMetadata reports a folder in which [FindMetadata] found no version that verifies.
var ErrNoMetadata = errors.New("no usable table metadata")

// A Version is one metadata file of a table.
type Version struct {
	Location   string
	UUID       string
	Updated    time.Time
	SnapshotID int64 // main's, or 0
}

// A Recovery is what [FindMetadata] found.
type Recovery struct {
	// Version is the newest that verifies. Only a catalog knows whether its commit
	// landed: the writer may have died, or been refused, after it wrote the file.
	Version
	// PassedOver holds the later files.
	PassedOver []UnsoundVersion
}

// An UnsoundVersion is a metadata file with the first fault that was found in it.
type UnsoundVersion struct {
	Location string
	Fault    Fault
}

// An AmbiguousError reports versions of which any may be the table's last.
type AmbiguousError struct {
	Folder     string
	Candidates []Version // newest first
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%s holds %d metadata files that verify, of which none follows from another", e.Folder, len(e.Candidates))
}

// FindMetadata finds the metadata file to register for a table whose catalog is lost,
// given the table's folder or its metadata folder. It goes by the files' logs and
// numbers, not by their modification times, which a restore changes. The options are
// for the handles that it verifies.
func FindMetadata(ctx context.Context, store storage.Store, folder string, opts ...table.Option) (Recovery, error) {
	folder, err := storage.Absolute(folder)
	if err != nil {
		return Recovery{}, err
	}
	files, err := listMetadata(ctx, store, storage.Join(folder, "metadata"))
	if err == nil && len(files) == 0 {
		files, err = listMetadata(ctx, store, folder)
	}
	if err != nil {
		return Recovery{}, err
	}
	s := versionSearch{store: store, options: append(slices.Clip(opts), table.Store(store)), files: files, read: map[string]*lineage{}}
	for len(s.files) > 0 && s.unverified < maxPassedOver {
		known := len(s.files)
		tips, err := s.tips(ctx)
		if err == nil && len(s.files) == known {
			err = s.verify(ctx, tips)
		}
		switch {
		case err != nil:
			return Recovery{}, err
		case len(s.files) < known: // what the unsound ones hid may now be the newest
		case len(tips) == 1:
			chosen := versionOfFile(tips[0].Location)
			later := slices.DeleteFunc(s.passedOver, func(v UnsoundVersion) bool { return versionOfFile(v.Location).before(chosen) })
			return Recovery{tips[0].Version, later}, nil
		default:
			ambiguous := &AmbiguousError{Folder: folder}
			for _, tip := range tips {
				ambiguous.Candidates = append(ambiguous.Candidates, tip.Version)
			}
			return Recovery{}, ambiguous
		}
	}
	if len(s.passedOver) == 0 {
		return Recovery{}, fmt.Errorf("%w in %s: it has no file named *.metadata.json", ErrNoMetadata, folder)
	}
	first := slices.MaxFunc(s.passedOver, func(a, b UnsoundVersion) int {
		return cmp.Compare(versionOfFile(a.Location).number, versionOfFile(b.Location).number)
	})
	return Recovery{}, fmt.Errorf("%w in %s: none of the newest %d files verifies; the newest is %s, and its first fault is %s",
		ErrNoMetadata, folder, len(s.passedOver), first.Location, first.Fault)
}

// A lineage is a version with its ancestors, which are known by their files' bare names.
type lineage struct {
	Version
	ancestors []string  // oldest first
	logStart  time.Time // zero without ancestors
	misplaced error
	verified  bool
}

// outranks tells whether l's history rules out that other is the table's last version.
func (l *lineage) outranks(other *lineage) bool {
	if l.UUID != other.UUID || len(l.ancestors) == 0 || path.Dir(l.Location) != path.Dir(other.Location) && !other.Updated.Before(l.Updated) {
		return false
	}
	if slices.Contains(l.ancestors, path.Base(other.Location)) || other.Updated.Before(l.logStart) {
		return true
	}
	// Of two commits on one parent, the one that was built upon is the one that landed.
	grandparents := l.ancestors[:len(l.ancestors)-1]
	return len(other.ancestors) > 0 && slices.Contains(grandparents, other.ancestors[len(other.ancestors)-1]) && !other.Updated.After(l.Updated)
}

type versionSearch struct {
	store      storage.Store
	options    []table.Option
	files      []metadataFile // not yet found unsound
	read       map[string]*lineage
	passedOver []UnsoundVersion
	unverified int // of those, how many could be read
}

func (s *versionSearch) passOver(location string, fault Fault) {
	s.files = slices.DeleteFunc(s.files, func(f metadataFile) bool { return f.Location == location })
	s.passedOver = append(s.passedOver, UnsoundVersion{location, fault})
}

// tips returns the versions that no other outranks, newest first.
func (s *versionSearch) tips(ctx context.Context) ([]*lineage, error) {
	var all []*lineage
	for _, f := range lastOfRuns(s.files) {
		l, err := s.lineageOf(ctx, f.Location)
		switch {
		case errors.Is(err, metadata.ErrInvalid):
			s.passOver(f.Location, FaultOf(f.Location, err))
		case err != nil:
			return nil, err
		default:
			all = append(all, l)
		}
	}
	slices.SortFunc(all, func(a, b *lineage) int {
		return cmp.Or(b.Updated.Compare(a.Updated), strings.Compare(b.Location, a.Location))
	})
	tips := slices.DeleteFunc(slices.Clone(all), func(l *lineage) bool {
		return slices.ContainsFunc(all, func(other *lineage) bool { return other != l && other.outranks(l) })
	})
	if len(tips) == 0 { // clocks went back
		return all, nil
	}
	return tips, nil
}

func (s *versionSearch) lineageOf(ctx context.Context, location string) (*lineage, error) {
	if l, ok := s.read[location]; ok {
		return l, nil
	}
	entry, err := catalog.ReadEntry(ctx, storage.Files{Store: s.store}, location)
	if err != nil {
		return nil, err
	}
	meta := entry.Metadata
	log, err := meta.MetadataLog()
	if err != nil {
		return nil, err
	}
	l := &lineage{misplaced: checkInPlace(entry)}
	l.Version = Version{location, meta.UUID, time.UnixMilli(meta.LastUpdatedMs), meta.Refs[metadata.Main].SnapshotID}
	for _, logged := range log {
		l.ancestors = append(l.ancestors, path.Base(logged.File))
	}
	if len(log) > 0 {
		l.logStart = time.UnixMilli(log[0].TimestampMs)
	}
	s.read[location] = l
	return l, nil
}

func (s *versionSearch) verify(ctx context.Context, tips []*lineage) error {
	for _, l := range tips {
		if l.misplaced != nil {
			return l.misplaced // it would be verified against the original's files
		}
		if l.verified {
			continue
		}
		t, err := table.OpenFile(ctx, l.Location, s.options...)
		if err != nil {
			return err
		}
		report, err := Verify(ctx, t, VerifyOptions{})
		if err != nil {
			return err
		}
		if l.verified = len(report.Faults) == 0; !l.verified {
			s.unverified++
			s.passOver(l.Location, report.Faults[0])
		}
	}
	return nil
}
