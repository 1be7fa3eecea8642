package maintenance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/marks"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// A sweep deletes the files that one version of a table reached, and a later one does not.
//
// It goes by what is reached, never by what a snapshot says that it removed: a tag or a
// later commit may hold such a file. To cost about as much as what expired, it leaves
// out the snapshots whose files others speak for; see [witnesses] and [lastHolders].
type sweep struct {
	table  *table.Table
	before *metadata.Table
	after  *catalog.Entry
	dryRun bool
	// overtaken tells that another expiry has been deleting files of the same snapshots.
	overtaken bool

	inUse  fileSet
	unused fileList
	listed printSet // the fingerprints of unused
}

func (s *sweep) run(ctx context.Context) (Removal, error) {
	r, err := newRemover(s.after)
	if err != nil {
		return Removal{}, err
	}
	if err := s.findUnused(ctx); err != nil {
		return Removal{}, fmt.Errorf("cannot tell which files are in use, so none is deleted: %w", err)
	}
	r.dryRun = s.dryRun
	r.progress = func(done int64) { s.table.ReportProgress(table.Progress{Done: done, Total: int64(s.unused.count)}) }
	return r.remove(ctx, s.unused.all())
}

func (s *sweep) findUnused(ctx context.Context) error {
	holders, others, err := lastHolders(s.before, s.after.Metadata)
	if err != nil || len(holders)+len(others) == 0 {
		return err
	}
	kept, err := witnesses(s.after.Metadata, slices.Concat(holders, others))
	if err != nil {
		return err
	}

	live := walk{entry: s.after, visit: s.keep}
	if err := live.metadataFiles(); err != nil {
		return err
	}
	liveManifests, err := live.lists(ctx, kept)
	if err != nil {
		return err
	}

	before := *s.after
	before.Metadata = s.before
	dead := walk{entry: &before, visit: s.drop, unreadable: s.excuse, seen: live.seen}
	deadManifests, err := dead.lists(ctx, holders)
	if err != nil {
		return err
	}
	if _, err := dead.lists(ctx, others); err != nil {
		return err
	}
	statistics, err := s.before.StatisticsFiles()
	if err != nil {
		return err
	}
	for _, f := range statistics {
		if s.before.HasSnapshot(f.SnapshotID) && !s.after.Metadata.HasSnapshot(f.SnapshotID) {
			_ = s.drop(File{f.Path, StatisticsFile, f.Size}) // it cannot fail
		}
	}
	if len(deadManifests) == 0 {
		return nil
	}
	if err := live.contents(ctx, liveManifests); err != nil {
		return err
	}
	return dead.contents(ctx, deadManifests)
}

func (s *sweep) keep(f File) error {
	s.inUse.add(f.Location)
	return nil
}

func (s *sweep) drop(f File) error {
	if !s.inUse.has(f.Location) && s.listed.add(s.inUse.fingerprint(f.Location)) {
		s.unused.add(f)
	}
	return nil
}

func (s *sweep) excuse(_ File, err error) error {
	if s.overtaken && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// witnesses returns snapshots that between them reach every file that the table shares
// with an expired snapshot. It leaves out one that lakekit made from its parent's files
// and new ones, as long as that parent is there, and no expired snapshot came later and
// so may have the new ones. Other engines can commit any file, and so can a replay.
// Refs are never left out.
func witnesses(meta *metadata.Table, expired []*metadata.Snapshot) (found []*metadata.Snapshot, _ error) {
	var lastExpired int64
	for _, snap := range expired {
		lastExpired = max(lastExpired, snap.SequenceNumber)
	}
	heads := map[int64]bool{}
	for _, ref := range meta.Refs {
		heads[ref.SnapshotID] = true
	}
	for snap, err := range meta.Snapshots() {
		if err != nil {
			return nil, err
		}
		inherits := snap.Summary["engine-name"] == "lakekit" && snap.Summary[marks.SourceSnapshot] == "" &&
			snap.ParentID != nil && meta.HasSnapshot(*snap.ParentID) && snap.SequenceNumber > lastExpired
		if !inherits || heads[snap.ID] {
			found = append(found, snap)
		}
	}
	return found, nil
}

// lastHolders returns the expired snapshots, split into those that may be the last to
// hold a data or delete file, and those whose every such file passed on to a child.
func lastHolders(before, after *metadata.Table) (holders, others []*metadata.Snapshot, _ error) {
	snapshots, err := allSnapshots(before)
	if err != nil {
		return nil, nil, err
	}
	passedOn := map[int64]bool{}
	for _, snap := range snapshots {
		// Java's append may drop delete files that no longer apply.
		if snap.ParentID != nil && snap.Operation() == "append" && snap.Summary["removed-delete-files"] == "" {
			passedOn[*snap.ParentID] = true
		}
	}
	for _, snap := range snapshots {
		switch {
		case after.HasSnapshot(snap.ID):
		case passedOn[snap.ID]:
			others = append(others, snap)
		default:
			holders = append(holders, snap)
		}
	}
	return holders, others, nil
}
