package maintenance

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

const purgingMark = "_purging_"

// purgingName is what a table is called while it is purged. Its length and letters suit every catalog.
func purgingName(name catalog.Ident, uuid string) catalog.Ident {
	name.Table = fmt.Sprintf("%.100s%s%.8s", name.Table, purgingMark, uuid)
	return name
}

func isPurging(entry *catalog.Entry) bool {
	return strings.HasSuffix(entry.Name.Table, fmt.Sprintf("%s%.8s", purgingMark, entry.Metadata.UUID))
}

// UnfinishedPurges returns the names under which interrupted purges have left the tables
// that were called name. [PlanPurge] on such a table finishes the work.
func UnfinishedPurges(ctx context.Context, cat catalog.Catalog, name catalog.Ident) (names []string, err error) {
	tables, err := cat.Tables(ctx, name.Namespace)
	if errors.Is(err, catalog.ErrNoNamespace) {
		return nil, nil
	}
	for _, other := range tables {
		if strings.HasPrefix(other.Table, purgingName(name, "").Table) {
			entry, err := cat.Load(ctx, other)
			if err != nil {
				return nil, err
			}
			if other == purgingName(name, entry.Metadata.UUID) {
				names = append(names, other.String())
			}
		}
	}
	return names, err
}

// Run drops the table and deletes its files.
//
// Dropping first would leave an interrupted purge with nothing to start again from, and
// deleting first would let writers commit to a ruin. So Run renames the table, which
// ends its use at one stroke, and drops it when only its metadata file is left.
func (p *PurgePlan) Run(ctx context.Context) (report PurgeReport, err error) {
	t, total := p.search.table, p.Files+p.Spared
	latest, entry, err := p.retire(ctx)
	if err != nil {
		return report, err
	}
	report.TooRecent = latest.TooRecent
	if err := latest.destroy(ctx, entry, &report.Removal, func(done int64) {
		t.ReportProgress(table.Progress{Done: min(done, total), Total: total})
	}); err != nil {
		report.Unfinished = entry.Name.String()
		return report, fmt.Errorf("table %s is partly purged, and is now called %s: %w", t.Name(), entry.Name, err)
	}
	t.Logger().InfoContext(ctx, "purged", "table", t.Name(), "files", report.Files, "bytes", report.Bytes)
	return report, nil
}

// retire takes the table out of use, and returns a plan that allows for its last commits.
func (p *PurgePlan) retire(ctx context.Context) (*PurgePlan, *catalog.Entry, error) {
	t, cat := p.search.table, p.search.table.Catalog()
	if _, err := p.search.recheck(ctx); err != nil {
		return nil, nil, notPurged(t, err)
	}
	from := p.search.live.entry
	to := from.Name
	if !isPurging(from) {
		to = purgingName(from.Name, from.Metadata.UUID)
		if err := cat.Rename(ctx, from.Name, to); err != nil {
			return nil, nil, fmt.Errorf("drop %s: %w", from.Name, err)
		}
	}
	latest, entry, err := p.replan(ctx, to)
	if err == nil {
		return latest, entry, nil
	}
	if to != from.Name {
		if undo := cat.Rename(context.WithoutCancel(ctx), to, from.Name); undo != nil {
			err = fmt.Errorf("%w; it is now called %s, and could not be renamed back: %w", err, to, undo)
		}
	}
	return nil, nil, notPurged(t, err)
}

func (p *PurgePlan) replan(ctx context.Context, name catalog.Ident) (*PurgePlan, *catalog.Entry, error) {
	cat := p.search.table.Catalog()
	entry, err := cat.Load(ctx, name)
	if err != nil || entry.Location == p.planned {
		return p, entry, err
	}
	if err := entry.Metadata.Check(metadata.AssertTableUUID{UUID: p.search.live.entry.Metadata.UUID}); err != nil {
		return nil, nil, err
	}
	t, err := table.Open(ctx, cat, name.String())
	if err != nil {
		return nil, nil, err
	}
	latest, err := planPurge(ctx, t, p.search.resumed)
	return latest, entry, err
}

// destroy deletes the contents, commits the table empty, and deletes the indexes. So
// wherever it is interrupted, the metadata names no manifest that is gone.
func (p *PurgePlan) destroy(ctx context.Context, entry *catalog.Entry, done *Removal, progress func(int64)) error {
	cat := p.search.table.Catalog()
	r, err := newRemover(entry)
	if err != nil {
		return err
	}
	var before int64
	r.progress = func(n int64) { progress(before + n) }
	if *done, err = r.remove(ctx, p.contents.all()); err != nil {
		return err
	}
	if entry, err = commitEmpty(ctx, cat, entry); err != nil {
		return err
	}
	before = done.Files + done.Spared
	indexes, err := r.remove(ctx, func(yield func(File) bool) {
		for f := range p.indexes.all() {
			if f.Location != entry.Location && !yield(f) {
				return
			}
		}
	})
	if done.add(indexes); err != nil {
		return err
	}
	ledger, err := purgeLedger(ctx, cat, entry)
	if done.add(ledger); err != nil {
		return err
	}
	if err := cat.Drop(ctx, entry.Name); err != nil {
		return err
	}
	// With the name gone nothing could try again, and the file describes an empty table.
	last := File{Location: entry.Location, Kind: MetadataFile}
	if entry.Files.Delete(context.WithoutCancel(ctx), last.Location) != nil {
		done.spare(last, "it could not be deleted")
	} else if last.Location == p.planned {
		done.count(last)
	}
	storage.RemoveEmptyFolders(context.WithoutCancel(ctx), entry.Files.Store, entry.Metadata.Location)
	return nil
}

func commitEmpty(ctx context.Context, cat catalog.Catalog, entry *catalog.Entry) (*catalog.Entry, error) {
	snapshots, err := allSnapshots(entry.Metadata)
	if err != nil || len(snapshots) == 0 {
		return entry, err
	}
	var change catalog.Change
	for name := range entry.Metadata.Refs {
		change.Updates = append(change.Updates, metadata.RemoveSnapshotRef{Name: name})
	}
	var all metadata.RemoveSnapshots
	for _, snap := range snapshots {
		all.SnapshotIDs = append(all.SnapshotIDs, snap.ID)
	}
	change.Updates = append(change.Updates, all)
	return cat.Commit(ctx, entry, change)
}
