package maintenance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// A journal lists files that were the table's and hold erased rows. It is in the metadata
// folder, under a name that [isBookkeeping] knows.
func erasureJournalPrefix(meta *metadata.Table) string { return "erase-" + meta.UUID + "-" }

func isErasureJournal(meta *metadata.Table, location string) bool {
	return strings.HasPrefix(path.Base(location), erasureJournalPrefix(meta))
}

func writeErasureJournal(ctx context.Context, entry *catalog.Entry, files []File) error {
	if len(files) == 0 {
		return nil
	}
	data, _ := json.Marshal(files) // it has only strings and numbers
	location := storage.Join(entry.Metadata.MetadataLocation(), erasureJournalPrefix(entry.Metadata)+uuid.NewString()+".json")
	return storage.WriteAll(ctx, entry.Files, location, data)
}

func readErasureJournal(ctx context.Context, store storage.Store, location string) (files []File, _ error) {
	data, err := storage.ReadAll(ctx, store, location, metadata.MaxSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if json.Unmarshal(data, &files) != nil {
		files = nil // it was cut short, so the commit that it came before was never made
	}
	return files, nil
}

// finish deletes the files that hold the rows, and proves that they are gone.
func (e *erasure) finish(ctx context.Context) error {
	if err := e.trimLog(ctx); err != nil {
		return err
	}
	left, err := e.findLeftovers(ctx)
	if err != nil {
		return err
	}
	entry := left.live.entry
	r, err := newRemover(entry)
	if err != nil {
		return err
	}
	// What is known to be dead by another file must not outlive that knowledge.
	if err := writeErasureJournal(ctx, entry, left.dead); err != nil {
		return err
	}
	e.report.Changed = e.report.Changed || len(left.dead) > 0
	if _, err := r.remove(ctx, slices.Values(left.dead)); err != nil {
		return err
	}
	e.report.Gone, e.report.Remaining, e.report.Unread = left.gone, left.waiting, left.unread
	stayed, err := e.prove(ctx, r, left.dead)
	if err != nil {
		return err
	}
	e.removeEmptyFolders(entry.Metadata)
	if err := replaceErasureJournals(ctx, entry, r, stayed); err != nil {
		return err
	}
	if err := e.proveUnreached(ctx); err != nil {
		return err
	}
	if len(e.report.Remaining) > 0 {
		return ErrNotErased
	}
	return nil
}

// removeEmptyFolders takes partitions' folders off a local disk, since they are named for
// values. It leaves one that a writer may just have made for other rows.
func (e *erasure) removeEmptyFolders(meta *metadata.Table) {
	var known places
	emptied := map[string]bool{}
	for _, location := range e.report.Gone {
		folder, _ := known.file(location)
		for ; len(folder) > 1 && !emptied[folder]; folder, _ = path.Split(folder[:len(folder)-1]) {
			emptied[folder] = true
		}
	}
	storage.RemoveEmptyFoldersIf(meta.DataLocation(), func(folder string, modified time.Time) bool {
		return emptied[known.folder(folder)] || time.Since(modified) > time.Minute || e.where.shownByPath(folder)
	})
}

func isStored(ctx context.Context, store storage.Store, location string) (bool, error) {
	file, err := store.Open(ctx, location, manifest.Unknown)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("cannot tell whether %s is gone: %w", location, err)
	}
	return true, file.Close()
}

// prove asks storage for each of some files, and returns those that it still has.
func (e *erasure) prove(ctx context.Context, r *remover, files []File) (stayed []File, _ error) {
	for _, f := range files {
		there, err := isStored(ctx, e.files, f.Location)
		if err != nil {
			return nil, err
		}
		if !there {
			e.report.Gone = append(e.report.Gone, f.Location)
			continue
		}
		reason, err := r.whySpared(ctx, f)
		if err != nil {
			return nil, err
		}
		if reason == "" {
			reason = "it was deleted, but storage still has it"
		}
		stayed, e.report.Remaining = append(stayed, f), append(e.report.Remaining, SparedFile{f.Location, reason})
	}
	return stayed, nil
}

// proveUnreached looks once more at what the table reaches.
func (e *erasure) proveUnreached(ctx context.Context) error {
	found, err := e.lookAtLatest(ctx)
	if err != nil {
		return err
	}
	held, err := e.heldFiles(ctx, found)
	for _, f := range held {
		e.report.Remaining = append(e.report.Remaining, SparedFile{f.Location, "a commit that was made meanwhile uses it"})
	}
	return err
}

// replaceErasureJournals leaves only a journal of the files that stayed, so that the
// next run names them again.
func replaceErasureJournals(ctx context.Context, entry *catalog.Entry, r *remover, stayed []File) error {
	var old []File
	for object, err := range entry.Files.List(ctx, entry.Metadata.MetadataLocation()) {
		if err != nil {
			return err
		}
		if isErasureJournal(entry.Metadata, object.Location) {
			old = append(old, File{object.Location, MetadataFile, object.Size})
		}
	}
	if err := writeErasureJournal(ctx, entry, stayed); err != nil {
		return err
	}
	_, err := r.remove(ctx, slices.Values(old))
	return err
}
