package maintenance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// erasureRounds bounds how often other commits may bring the rows back.
const erasureRounds = 8

var errRowsCameBack = fmt.Errorf("%w: other commits keep bringing such rows into the table", metadata.ErrConflict)

// An erasure goes in steps, each of which finds its work by looking, so that any run
// takes up where another stopped:
//
//  1. Each branch that leads to the values gets a head that does not.
//  2. The files to delete are written to a journal, since after step 3 nothing names them.
//  3. The snapshots that lead to the values expire.
//  4. Earlier metadata files that show them leave the log.
//  5. The journal's files are deleted, with any others in the folders that hold the rows.
//  6. Storage is asked for each. The journal goes once none is left.
type erasure struct {
	EraseOptions
	survey
	report ErasureReport
}

func (e *erasure) run(ctx context.Context) error {
	for round := 1; ; round++ {
		found, err := e.rewriteBranches(ctx)
		switch {
		case err != nil:
		case e.RewriteOnly:
			return nil
		case checkGCEnabled(found.entry.Metadata) != nil:
			return e.nameKept(ctx, found)
		default:
			if err = e.expireHistory(ctx); err == nil {
				return e.finish(ctx)
			}
		}
		if round == erasureRounds || !errors.Is(err, metadata.ErrConflict) || errors.Is(err, catalog.ErrUnknown) {
			return err
		}
	}
}

func (e *erasure) lookAtLatest(ctx context.Context) (found *surveyFindings, err error) {
	err = onLatest(ctx, e.table, func(entry *catalog.Entry) (err error) {
		found, err = e.look(ctx, entry)
		return err
	})
	return found, err
}

func (e *erasure) rewriteBranches(ctx context.Context) (*surveyFindings, error) {
	found, err := e.lookAtLatest(ctx)
	if err != nil {
		return nil, err
	}
	if !e.RewriteOnly && checkGCEnabled(found.entry.Metadata) == nil {
		if err := e.obstacles(found); err != nil {
			return nil, err
		}
		if _, err := checkSoleOwner(ctx, e.table.Catalog(), found.entry); err != nil {
			return nil, err
		}
	}
	for _, name := range found.refs(metadata.Branch) {
		commit, err := e.table.Expunge(ctx, e.where.Bound, e.holdersOn(found, name), table.OnBranch(name))
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(e.report.Branches, func(b ErasedBranch) bool { return b.Name == name })
		if at < 0 {
			at, e.report.Branches = len(e.report.Branches), append(e.report.Branches, ErasedBranch{Name: name})
		}
		e.report.Branches[at].Rows += commit.DeletedRows
		e.report.Changed = true
	}
	if found, err = e.lookAtLatest(ctx); err == nil && len(found.refs(metadata.Branch)) > 0 {
		err = errRowsCameBack
	}
	return found, err
}

// lost returns the snapshots that lead to the values and all before them, oldest first.
// It leaves those that a clean tag points to, and each branch's clean run of newest ones.
func (f *surveyFindings) lost() []*metadata.Snapshot {
	parents := map[int64]int64{}
	for _, snap := range f.snapshots {
		if snap.ParentID != nil {
			parents[snap.ID] = *snap.ParentID
		}
	}
	lost := map[int64]bool{}
	for id := range f.tainted {
		for more := true; more && !lost[id]; id, more = parents[id] {
			lost[id] = true
		}
	}
	for _, ref := range f.entry.Metadata.Refs {
		seen := map[int64]bool{}
		for id, more := ref.SnapshotID, true; more && !f.taints(id) && !seen[id]; id, more = parents[id] {
			if lost[id], seen[id] = false, true; ref.Type == metadata.Tag {
				break
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(f.snapshots), func(s *metadata.Snapshot) bool { return !lost[s.ID] })
}

// obstacles returns what only the user may overrule.
func (e *erasure) obstacles(f *surveyFindings) error {
	var tagged, consumed error
	if tags := slices.DeleteFunc(f.refs(metadata.Tag), func(name string) bool { return slices.Contains(e.Tags, name) }); len(tags) > 0 {
		tagged = fmt.Errorf("%w: %q", ErrTagHoldsRows, tags)
	}
	switch consumers, err := f.consumersInTheWay(); {
	case err != nil:
		return err
	case len(consumers) > 0:
		consumed = fmt.Errorf("%w: %q", ErrConsumerInTheWay, consumers)
	}
	if tagged != nil && consumed != nil {
		return fmt.Errorf("%w, and %w", tagged, consumed)
	}
	return errors.Join(tagged, consumed)
}

// consumersInTheWay returns those that stand at or below main's newest tainted snapshot.
func (f *surveyFindings) consumersInTheWay() (names []string, _ error) {
	meta := f.entry.Metadata
	positions, err := table.ConsumerPositions(meta)
	head, exists := meta.Refs[metadata.Main]
	if err != nil || !exists {
		return nil, err
	}
	cutOff, below := map[int64]bool{}, false
	for snap, err := range meta.Ancestors(head.SnapshotID) {
		if err != nil {
			return nil, err
		}
		below = below || f.taints(snap.ID)
		cutOff[snap.ID] = below
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(positions)), func(name string) bool { return !cutOff[positions[name]] }), nil
}

// heldFiles returns the files of a version that hold the rows or show their values. The
// earlier metadata files come last, oldest first.
func (e *erasure) heldFiles(ctx context.Context, f *surveyFindings) ([]File, error) {
	files := slices.Clone(f.files)
	log, err := f.entry.Metadata.MetadataLog()
	if err != nil {
		return nil, err
	}
	for _, logged := range append(log, metadata.FileLogEntry{File: f.entry.Location}) {
		shows, known := e.logged[logged.File]
		if !known {
			snap, err := e.showingSnapshot(ctx, logged.File)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			shows = snap != nil
		}
		if e.logged[logged.File] = shows; shows {
			files = append(files, File{logged.File, LoggedFile, manifest.Unknown})
		}
	}
	return files, nil
}

// showingSnapshot returns a metadata file's oldest snapshot whose summary shows the values, or nil.
func (e *erasure) showingSnapshot(ctx context.Context, location string) (*metadata.Snapshot, error) {
	entry, err := catalog.ReadEntry(ctx, e.files, location)
	if err != nil {
		return nil, err
	}
	for snap, err := range entry.Metadata.Snapshots() {
		if err != nil || e.where.shownBySummary(snap) {
			return snap, err
		}
	}
	return nil, nil
}

func (e *erasure) expireHistory(ctx context.Context) error {
	// The first look reads the log, which is too slow for a commit that may be tried again.
	found, err := e.lookAtLatest(ctx)
	if err == nil {
		_, err = e.heldFiles(ctx, found)
	}
	if err != nil {
		return err
	}
	expired, err := expire(ctx, e.table, func(meta *metadata.Table) (choice table.Expiry, _ error) {
		entry := *found.entry
		entry.Metadata = meta
		now, err := e.look(ctx, &entry)
		if err != nil {
			return choice, err
		}
		if len(now.refs(metadata.Branch)) > 0 {
			return choice, errRowsCameBack
		}
		if err := e.obstacles(now); err != nil {
			return choice, err
		}
		for _, snap := range now.lost() {
			choice.Snapshots = append(choice.Snapshots, snap.ID)
		}
		choice.Refs = now.refs(metadata.Tag)
		return choice, writeErasureJournal(ctx, &entry, now.files)
	})
	e.report.Tags, e.report.Snapshots = append(e.report.Tags, expired.Refs...), append(e.report.Snapshots, expired.Snapshots...)
	e.report.Changed = e.report.Changed || expired.Expired > 0
	return err
}

// trimLog lets go of the earlier metadata files that show the values.
func (e *erasure) trimLog(ctx context.Context) error {
	entry, err := e.table.Entry(ctx)
	if err != nil {
		return err
	}
	logged, err := e.heldFiles(ctx, &surveyFindings{entry: entry})
	if err != nil || len(logged) == 0 {
		return err
	}
	if err := writeErasureJournal(ctx, entry, logged); err != nil {
		return err
	}
	e.report.Changed = true
	return e.table.TrimMetadataLog(ctx, logged[len(logged)-1].Location)
}

func (e *erasure) nameKept(ctx context.Context, found *surveyFindings) error {
	held, err := e.heldFiles(ctx, found)
	if e.report.Remaining = keptForGC(held); err != nil || len(held) == 0 {
		return err
	}
	return fmt.Errorf("%w: %w", ErrNotErased, ErrGCDisabled)
}
