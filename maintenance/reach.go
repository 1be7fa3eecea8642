package maintenance

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// A FileKind says what a file is to its table. It is empty for one that was only listed.
type FileKind string

// The kinds of file that a table reaches.
const (
	MetadataFile FileKind = "metadata"
	// LoggedFile is an earlier metadata file. It may be gone, and keeps no other file alive.
	LoggedFile       FileKind = "earlier metadata"
	StatisticsFile   FileKind = "statistics"
	ManifestListFile FileKind = "manifest list"
	ManifestFile     FileKind = "manifest"
	DataFile         FileKind = "data"
	DeleteFile       FileKind = "deletes"
)

// A File is one of a table's files, spelled as its metadata or a listing spells it.
type File struct {
	Location string   `json:"location"`
	Kind     FileKind `json:"kind,omitempty"`
	// Size is -1 where nothing records it, as for metadata files and manifest lists.
	Size int64 `json:"size"`
}

// listsInFlight is for local disk. See [storage.InFlight].
const listsInFlight = 16

// A walk visits the files that one version of a table reaches. It reads each manifest
// once, however many snapshots or calls lead to it, and reads past the cache: what is
// deleted depends on what storage holds.
type walk struct {
	entry *catalog.Entry
	// visit is called for one file at a time, in no order. A data or delete file comes
	// once for each entry that has it alive, so a shared Puffin file comes many times.
	visit func(File) error
	// unreadable, if set, is told of a list or manifest that cannot be read, and may
	// return nil to go on without it. Whoever does so must not trust the walk to be whole.
	unreadable func(File, error) error
	// listed, if set, is given each snapshot's manifests, one snapshot at a time.
	listed func(*metadata.Snapshot, []manifest.File) error

	mu   sync.Mutex
	seen map[string]bool // manifests
}

// all visits everything.
func (w *walk) all(ctx context.Context) error {
	snapshots, err := allSnapshots(w.entry.Metadata)
	if err != nil {
		return err
	}
	if err := w.metadataFiles(); err != nil {
		return err
	}
	return w.snapshots(ctx, snapshots)
}

// metadataFiles visits the metadata file, those in its log, and the statistics files.
func (w *walk) metadataFiles() error {
	log, err := w.entry.Metadata.MetadataLog()
	if err != nil {
		return err
	}
	statistics, err := w.entry.Metadata.StatisticsFiles()
	if err != nil {
		return err
	}
	files := []File{{w.entry.Location, MetadataFile, manifest.Unknown}}
	for _, logged := range log {
		files = append(files, File{logged.File, LoggedFile, manifest.Unknown})
	}
	for _, s := range statistics {
		files = append(files, File{s.Path, StatisticsFile, s.Size})
	}
	for _, f := range files {
		if err := w.visit(f); err != nil {
			return err
		}
	}
	return nil
}

// snapshots visits what some snapshots reach.
func (w *walk) snapshots(ctx context.Context, snapshots []*metadata.Snapshot) error {
	manifests, err := w.lists(ctx, snapshots)
	if err != nil {
		return err
	}
	return w.contents(ctx, manifests)
}

// lists visits the snapshots' manifest lists, and those of their manifests that the
// walk has not met, which it returns unread.
func (w *walk) lists(ctx context.Context, snapshots []*metadata.Snapshot) (met []*manifest.File, err error) {
	if w.seen == nil {
		w.seen = map[string]bool{}
	}
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(storage.InFlight(w.entry.Location, listsInFlight))
	for _, snap := range snapshots {
		if running.Err() != nil {
			break
		}
		group.Go(func() error {
			list, err := snapshot.Manifests(running, w.uncached(), w.entry.Metadata, snap)
			w.mu.Lock()
			defer w.mu.Unlock()
			file := File{snap.ManifestList, ManifestListFile, manifest.Unknown}
			if file.Location != "" { // early version 1 tables have none
				if err := w.visit(file); err != nil {
					return err
				}
			}
			if err != nil {
				return w.failed(running, file, err)
			}
			for i := range list {
				if m := &list[i]; !w.seen[m.Path] {
					w.seen[m.Path], met = true, append(met, new(*m))
					if err := w.visit(manifestFile(m)); err != nil {
						return err
					}
				}
			}
			if w.listed == nil {
				return nil
			}
			return w.listed(snap, list)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return met, ctx.Err()
}

// contents visits the live files of some manifests. An entry that records a file's
// removal does not keep it alive.
func (w *walk) contents(ctx context.Context, manifests []*manifest.File) error {
	return snapshot.ReadLiveFiles(ctx, w.uncached(), w.entry.Metadata, manifests, func(m *manifest.File, live []manifest.Chunk, err error) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if err != nil {
			return w.failed(ctx, manifestFile(m), err)
		}
		kind := DataFile
		if m.Deletes {
			kind = DeleteFile
		}
		for c := range live {
			for i, size := range live[c].Sizes {
				if err := w.visit(File{live[c].Path(i), kind, size}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (w *walk) uncached() storage.Files { return storage.Files{Store: w.entry.Files.Store} }

func (w *walk) failed(ctx context.Context, f File, err error) error {
	if w.unreadable == nil || ctx.Err() != nil {
		return err
	}
	return w.unreadable(f, err)
}

func manifestFile(m *manifest.File) File { return File{m.Path, ManifestFile, m.Length} }

// allSnapshots returns a table's snapshots, oldest first.
func allSnapshots(meta *metadata.Table) ([]*metadata.Snapshot, error) {
	snapshots := make([]*metadata.Snapshot, 0, meta.NumSnapshots())
	for snap, err := range meta.Snapshots() {
		if err != nil {
			return nil, err
		}
		snapshots = append(snapshots, snap)
	}
	return snapshots, nil
}
