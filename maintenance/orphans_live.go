package maintenance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// maxWalks bounds how often a walk starts again because an expiry overtook it.
const maxWalks = 5

// filesInUse holds every file that a table has reached since the first update. It only
// grows, so a table that changes meanwhile makes it keep more, never less.
type filesInUse struct {
	table   *table.Table
	entry   *catalog.Entry // the latest version that was walked
	folders ownFolders

	// expected are the files that a listing of the folders must show.
	expected fileSet
	others   fileSet
	// namesOutside are the bare names of the files that are not in the folders.
	namesOutside fileSet

	walk   *walk
	walked map[int64]string // each snapshot's manifest list
}

func (l *filesInUse) has(location string) bool {
	return l.expected.has(location) || l.others.has(location)
}

// update catches up with the catalog, and reads only what is new.
func (l *filesInUse) update(ctx context.Context) error {
	return onLatest(ctx, l.table, func(entry *catalog.Entry) error {
		if l.entry != nil && entry.Location == l.entry.Location {
			return nil
		}
		if err := checkGCEnabled(entry.Metadata); err != nil {
			return err
		}
		if l.entry == nil {
			*l = filesInUse{table: l.table, folders: foldersOf(entry.Metadata)}
		}
		if err := l.add(ctx, entry); err != nil {
			l.walk = nil // it has met manifests that it did not read
			return fmt.Errorf("cannot tell which files are in use: %w", err)
		}
		l.entry = entry
		return nil
	})
}

// onLatest gives look the table's latest version, and a later one if files vanish under it.
func onLatest(ctx context.Context, t *table.Table, look func(*catalog.Entry) error) (failure error) {
	var tried string
	for range maxWalks {
		entry, err := t.Entry(ctx)
		if err != nil {
			return err
		}
		if entry.Location == tried {
			break
		}
		if tried, failure = entry.Location, look(entry); !errors.Is(failure, fs.ErrNotExist) {
			break
		}
	}
	return failure
}

func (l *filesInUse) add(ctx context.Context, entry *catalog.Entry) error {
	if l.walk == nil {
		l.walk, l.walked = &walk{visit: l.visit}, map[int64]string{}
	}
	l.walk.entry = entry
	snapshots, err := allSnapshots(entry.Metadata)
	if err != nil {
		return err
	}
	snapshots = slices.DeleteFunc(snapshots, func(s *metadata.Snapshot) bool {
		list, known := l.walked[s.ID]
		l.walked[s.ID] = s.ManifestList
		return known && list == s.ManifestList
	})
	if err := l.walk.metadataFiles(); err != nil {
		return err
	}
	return l.walk.snapshots(ctx, snapshots)
}

func (l *filesInUse) visit(f File) error {
	folder, name := l.expected.file(f.Location)
	switch {
	case !l.folders.hold(folder):
		l.others.add(f.Location)
		l.namesOutside.add(name)
	case l.entry == nil && f.Kind != LoggedFile:
		l.expected.add(f.Location)
	default:
		l.others.add(f.Location)
	}
	return nil
}

// requireShown fails if the table still needs an expected file that a listing did not
// show. One that was expired meanwhile is no fault.
func (l *filesInUse) requireShown(ctx context.Context, shown []bool) error {
	if !slices.Contains(shown, false) {
		return nil
	}
	return onLatest(ctx, l.table, func(entry *catalog.Entry) error {
		w := walk{entry: entry, visit: func(f File) error {
			if i, found := l.expected.index(f.Location); found && !shown[i] && f.Kind != LoggedFile {
				return fmt.Errorf("%w: it needs %s, which is missing or is listed under another spelling", ErrSpelling, f.Location)
			}
			return nil
		}}
		return w.all(ctx)
	})
}
