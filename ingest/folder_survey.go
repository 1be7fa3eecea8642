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
	files, err := g.listUnknown(ctx)
	if err != nil {
		return nil, err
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
		case g.ledger.loaded(&file.ledgerRow) == nil && !g.ledger.hasNamesake(&file.ledgerRow):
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

// listedAhead is how many files are listed while the ledger is still being read.
const listedAhead = 1 << 17

// listUnknown returns the folder's files in order of name. It only counts those that were
// loaded as they are, so that they take no memory.
func (g *ingestion) listUnknown(ctx context.Context) (files []*dropped, _ error) {
	var own string
	var reading errgroup.Group
	reading.Go(func() (err error) {
		if own, err = g.catchUp(ctx); own != "" {
			own = placeOf(own)
		}
		return err
	})
	sifted, linked := 0, map[string]bool{}
	sift := func() error {
		if err := reading.Wait(); err != nil {
			return err
		}
		sifted += len(slices.DeleteFunc(files[sifted:], func(f *dropped) bool {
			if own != "" && strings.HasPrefix(cmp.Or(f.target, f.key()), own) {
				return true
			}
			if f.target != "" { // markAliases must see every name of its file
				linked[f.target] = true
				return false
			}
			return !linked[f.key()] && g.countIfKnown(f)
		}))
		files = files[:sifted]
		return nil
	}
	for file, err := range g.finder.list(ctx) {
		if err != nil {
			_ = reading.Wait() // one failure is enough
			return nil, err
		}
		if files = append(files, file); len(files)-sifted == listedAhead {
			if err := sift(); err != nil {
				return nil, err
			}
		}
	}
	err := sift()
	slices.SortFunc(files, func(a, b *dropped) int { return strings.Compare(a.Name, b.Name) })
	return files, err
}

func (g *ingestion) countIfKnown(file *dropped) bool {
	earlier := g.ledger.loaded(&file.ledgerRow)
	known := earlier != nil && !g.reload[file.Name] && g.recall(file) && earlier.digest == file.content
	if known {
		g.report.Known++
	}
	return known
}

// recall gives a file the content that it had at this size and time.
func (g *ingestion) recall(file *dropped) (found bool) {
	stamp := file.stamp()
	for e := range g.ledger.withKey(markOf(file.key())) {
		if e.stamp == stamp { // the earliest comes last
			file.content, found = e.digest, true
		}
	}
	return found
}

// isNew reports whether a file whose digest is known is to be loaded.
func (g *ingestion) isNew(file *dropped) bool {
	return g.reload[file.Name] || g.ledger.loaded(&file.ledgerRow) == nil && g.ledger.folderOfCopy(file) == ""
}

// settle reports a file that is not new.
func (g *ingestion) settle(file *dropped) {
	switch earlier := g.ledger.loaded(&file.ledgerRow); {
	case earlier == nil:
		g.record(file, FileSkipped, fmt.Errorf("the same file was loaded from %s", g.ledger.folderOfCopy(file)))
	case earlier.digest != file.content:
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
	case g.ledger.loaded(&file.ledgerRow) != nil:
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
	f.content = markOf(f.Digest)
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
