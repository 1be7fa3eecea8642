package maintenance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// ErrGCDisabled reports a table whose files must not be deleted, since others may share them.
var ErrGCDisabled = errors.New("the table's property gc.enabled is false, so none of its files may be deleted")

// A Removal counts the files that were deleted, or in a plan would be.
type Removal struct {
	Files int64 `json:"files"`
	// Bytes leaves out the files whose size nothing records.
	Bytes  int64              `json:"bytes"`
	ByKind map[FileKind]int64 `json:"by_kind,omitempty"`
	// Spared counts the files that the table no longer needs, but may not delete.
	// SparedFiles names the first thousand.
	Spared      int64        `json:"spared"`
	SparedFiles []SparedFile `json:"spared_files,omitempty"`
}

// A SparedFile is not the table's to delete.
type SparedFile struct {
	Location string `json:"location"`
	Reason   string `json:"reason"`
}

const (
	maxSparedFiles = 1000
	// A batch is what S3 deletes in one request.
	filesPerDelete  = 1000
	deletesInFlight = 4
)

func (r *Removal) count(f File) {
	r.Files++
	r.Bytes += max(f.Size, 0)
	if f.Kind != "" {
		if r.ByKind == nil {
			r.ByKind = map[FileKind]int64{}
		}
		r.ByKind[f.Kind]++
	}
}

func (r *Removal) add(more Removal) {
	r.Files, r.Bytes, r.Spared = r.Files+more.Files, r.Bytes+more.Bytes, r.Spared+more.Spared
	r.SparedFiles = append(r.SparedFiles, more.SparedFiles[:min(len(more.SparedFiles), maxSparedFiles-len(r.SparedFiles))]...)
	for kind, n := range more.ByKind {
		if r.ByKind == nil {
			r.ByKind = map[FileKind]int64{}
		}
		r.ByKind[kind] += n
	}
}

func (r *Removal) spare(f File, reason string) {
	if r.Spared++; len(r.SparedFiles) < maxSparedFiles {
		r.SparedFiles = append(r.SparedFiles, SparedFile{f.Location, reason})
	}
}

// A remover is the one way in which maintenance deletes. Its caller answers for the
// files being out of use; the remover, for their being the table's to delete.
type remover struct {
	// dryRun counts, and deletes nothing.
	dryRun bool
	// progress, if set, is told how many files have been dealt with.
	progress func(done int64)

	store storage.Store
	// mayHaveAdopted holds where the table has a name mapping, as every engine's
	// add_files leaves one.
	mayHaveAdopted bool
	mu             sync.Mutex
	places         places
	folders        ownFolders
}

// newRemover fails with [ErrGCDisabled]. Give it the latest version of the table.
func newRemover(entry *catalog.Entry) (*remover, error) {
	meta := entry.Metadata
	if err := checkGCEnabled(meta); err != nil {
		return nil, err
	}
	r := &remover{store: entry.Files.Store, folders: foldersOf(meta)}
	_, r.mayHaveAdopted = meta.Properties[rowio.NameMappingProperty]
	return r, nil
}

func checkGCEnabled(meta *metadata.Table) error {
	enabled, err := metadata.GCEnabled.Get(meta.Properties)
	if err == nil && !enabled {
		return ErrGCDisabled
	}
	return err
}

// whySpared returns "" for a file that may be deleted. It is safe for concurrent use.
func (r *remover) whySpared(ctx context.Context, f File) (reason string, err error) {
	r.mu.Lock()
	folder, _ := r.places.file(f.Location)
	r.mu.Unlock()
	if !r.folders.hold(folder) {
		return "it is outside the table's folders", nil
	}
	if !r.mayHaveAdopted || f.Kind != DataFile && (f.Kind != "" || folder == r.folders.metadata.place) {
		return "", nil
	}
	// Other engines adopt files inside the table's folders too, and only the file tells.
	file, err := r.store.Open(ctx, f.Location, f.Size)
	foreign := false
	if err == nil {
		defer file.Close()
		foreign, err = datafile.MayBeForeign(file, f.Location)
	}
	switch {
	case foreign:
		return "it may have been adopted: nothing shows that an Iceberg engine wrote it", nil
	case errors.Is(err, fs.ErrNotExist):
		return "", nil
	}
	return "", err
}

// remove deletes those of some files that it may, in batches, side by side. It stops
// at the first failure, and then counts the batches that were deleted whole.
func (r *remover) remove(ctx context.Context, files iter.Seq[File]) (done Removal, err error) {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(deletesInFlight)
	start := func(batch []File) {
		group.Go(func() error { return r.removeBatch(running, batch, &done) })
	}
	var batch []File
	for f := range files {
		if running.Err() != nil {
			break
		}
		if batch = append(batch, f); len(batch) == filesPerDelete {
			start(batch)
			batch = nil
		}
	}
	if len(batch) > 0 {
		start(batch)
	}
	if err = group.Wait(); err == nil {
		err = ctx.Err()
	}
	return done, err
}

// findSpared fills in reasons, side by side where each may take requests.
func (r *remover) findSpared(ctx context.Context, batch []File, reasons []string) error {
	workers := 1
	if r.mayHaveAdopted {
		workers = storage.InFlight(batch[0].Location, deletesInFlight) / deletesInFlight
	}
	group, running := errgroup.WithContext(ctx)
	for first := range workers {
		group.Go(func() (err error) {
			for i := first; i < len(batch); i += workers {
				if reasons[i], err = r.whySpared(running, batch[i]); err != nil {
					return fmt.Errorf("cannot tell whether %s was adopted: %w", batch[i].Location, err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *remover) removeBatch(ctx context.Context, batch []File, done *Removal) error {
	reasons, locations := make([]string, len(batch)), make([]string, 0, len(batch))
	if err := r.findSpared(ctx, batch, reasons); err != nil {
		return err
	}
	for i, f := range batch {
		if reasons[i] == "" {
			locations = append(locations, f.Location)
		}
	}
	if !r.dryRun && len(locations) > 0 {
		if err := r.store.Delete(ctx, locations...); err != nil {
			return fmt.Errorf("delete files: %w", err)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, f := range batch {
		if reasons[i] == "" {
			done.count(f)
		} else {
			done.spare(f, reasons[i])
		}
	}
	if r.progress != nil {
		r.progress(done.Files + done.Spared)
	}
	return nil
}
