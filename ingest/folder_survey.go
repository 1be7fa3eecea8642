package ingest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/storage"
)

// errContentChanged is why a file is [FileChanged].
var errContentChanged = errors.New("its content has changed since it was loaded")

var (
	errArriving  = errors.New("it changed while it was being read")
	errEmptyFile = errors.New("it is empty")
	errNameText  = errors.New("its name is not UTF-8; rename it")
)

// survey returns the files to load, and reports the others. It opens no file whose size
// and time are those that the ledger has.
func (g *ingestion) survey(ctx context.Context) (fresh []*dropped, err error) {
	var files []*dropped
	var own string
	var both errgroup.Group
	both.Go(func() (err error) { files, err = g.finder.list(ctx); return err })
	both.Go(func() (err error) { own, err = g.catchUp(ctx); return err })
	if err := both.Wait(); err != nil {
		return nil, err
	}
	if own != "" {
		own = placeOf(own)
		files = slices.DeleteFunc(files, func(f *dropped) bool { return strings.HasPrefix(cmp.Or(f.target, f.key()), own) })
	}
	for name := range g.reload {
		if !slices.ContainsFunc(files, func(f *dropped) bool { return f.Name == name }) {
			return nil, fmt.Errorf("cannot reload %s: it is not among the files of %s", name, g.Location)
		}
	}
	g.markAliases(files)
	g.watch.nextPass()
	var notes []ledgerRow
	for _, file := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		switch {
		case file.unusable != nil:
			g.record(file, FileSkipped, file.unusable)
		case g.recall(file) && !g.isNew(file):
			g.settle(file)
		case !g.isReady(file):
		case g.ledger.loaded[file.key()] == nil && g.ledger.namesakes(file.Name) == nil:
			fresh = append(fresh, file) // its digest can wait for its group
		case !g.takeDigest(ctx, file):
		case g.isNew(file):
			fresh = append(fresh, file)
		default:
			g.settle(file)
			notes = append(notes, file.ledgerRow)
		}
	}
	if len(notes) > 0 && !g.dryRun {
		// They only spare the next pass the reading of these files.
		_, _ = g.ledger.add(ctx, notes)
	}
	return fresh, ctx.Err()
}

// recall gives a file the digest that was taken when it had this size and time.
func (g *ingestion) recall(file *dropped) bool {
	for _, row := range g.ledger.seen[file.key()] {
		if row.Size == file.Size && row.Modified == file.Modified {
			file.Digest = row.Digest
			return true
		}
	}
	return false
}

// isNew reports whether a file whose digest is known is to be loaded.
func (g *ingestion) isNew(file *dropped) bool {
	return g.reload[file.Name] || g.ledger.loaded[file.key()] == nil && g.ledger.copyOf(&file.ledgerRow) == nil
}

// settle reports a file that is not new.
func (g *ingestion) settle(file *dropped) {
	switch earlier := g.ledger.loaded[file.key()]; {
	case earlier == nil:
		g.record(file, FileSkipped, fmt.Errorf("the same file was loaded from %s", g.ledger.copyOf(&file.ledgerRow).Folder))
	case earlier.Digest != file.Digest:
		g.record(file, FileChanged, errContentChanged)
	default:
		g.report.Known++
	}
}

// isReady reports whether a file is worth reading now, and if not, records why.
func (g *ingestion) isReady(file *dropped) bool {
	_, formatErr := formatOf(file.Name)
	switch steady, failure := g.watch.look(file); {
	case !steady:
	case failure != nil:
		g.report.Files = append(g.report.Files, FileOutcome{file.Name, FileFailed, failure})
	case g.ledger.loaded[file.key()] != nil:
		return true
	case file.Size == 0:
		g.record(file, FileSkipped, errEmptyFile)
	case formatErr != nil && g.Options.Format == "" && len(g.Globs) == 0:
		g.record(file, FileSkipped, formatErr)
	case !utf8.ValidString(file.key()):
		g.record(file, FileFailed, errNameText)
	default:
		return true
	}
	return false
}

// takeDigest reads a file, and if that fails records why.
func (g *ingestion) takeDigest(ctx context.Context, file *dropped) bool {
	err := file.digest(ctx, g.Options.Store)
	if err == nil {
		err = file.checkAsListed(ctx, g.Options.Store)
	}
	if err != nil {
		g.reject(ctx, file, err)
	}
	return err == nil
}

// reject records a file that could not be read or loaded. Half a file is often a bad
// one, so that is no fault in one that has changed.
func (g *ingestion) reject(ctx context.Context, file *dropped, err error) {
	switch {
	case ctx.Err() != nil:
	case errors.Is(err, ErrChanged) || errors.Is(file.checkAsListed(ctx, g.Options.Store), ErrChanged):
		g.record(file, FileSkipped, errArriving)
	default:
		g.record(file, FileFailed, err)
	}
}

// digest covers the bytes alone, so that other options for reading them are no change.
func (f *dropped) digest(ctx context.Context, store storage.Store) error {
	stored, err := store.Open(ctx, f.location, -1)
	if err != nil {
		return err
	}
	defer stored.Close()
	if stored.Size() != f.Size {
		return ErrChanged
	}
	var src source
	pinned, err := src.pin(stored)
	if err != nil {
		return err
	}
	sum := sha256.New()
	if _, err := io.CopyBuffer(whileLive{ctx, sum}, io.NewSectionReader(pinned, 0, f.Size), make([]byte, min(f.Size+1, pinnedBlock))); err != nil {
		return err
	}
	f.Digest, f.pins = hex.EncodeToString(sum.Sum(nil)), src.seen
	return nil
}

// checkAsListed fails with [ErrChanged] for a file that has grown, been written to or gone.
func (f *dropped) checkAsListed(ctx context.Context, store storage.Store) (err error) {
	size, modified := f.Size, f.Modified
	if local, isLocal := storage.LocalPath(f.location); isLocal {
		var info fs.FileInfo
		if info, err = os.Stat(local); err == nil {
			size, modified = info.Size(), info.ModTime().UnixNano()
		}
	} else { // an object appears whole, and its pins show if it is replaced
		var stored storage.File
		if stored, err = store.Open(ctx, f.location, -1); err == nil {
			size, err = stored.Size(), stored.Close()
		}
	}
	if errors.Is(err, fs.ErrNotExist) || size != f.Size || modified != f.Modified {
		return ErrChanged
	}
	return err
}
