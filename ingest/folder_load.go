package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// A commit takes up to this much, which bounds the work that a crash undoes.
const (
	groupFiles = 5000
	groupBytes = 1 << 30
)

var errOvertaken = errors.New("another run has loaded some of the files")

// groupSize returns how many of the files go in the next commit. A new table takes
// them all, so that its columns fit them all.
func (g *ingestion) groupSize(files []*dropped) (n int) {
	if !g.exists {
		return len(files)
	}
	for bytes := int64(0); n < min(len(files), groupFiles) && bytes < groupBytes; n++ {
		bytes += files[n].Size
	}
	return n
}

// loadGroup loads the files in one commit, or where some are bad, the rest in several.
func (g *ingestion) loadGroup(ctx context.Context, files []*dropped) error {
	for {
		files = slices.DeleteFunc(slices.Clone(files), func(file *dropped) bool {
			if file.pins == nil && !g.takeDigest(ctx, file) {
				return true
			}
			isNew := g.isNew(file)
			if !isNew {
				g.settle(file)
			}
			return !isNew
		})
		if len(files) == 0 || ctx.Err() != nil {
			return ctx.Err()
		}
		err := g.commit(ctx, files)
		bad := culprit(files, err)
		switch {
		case errors.Is(err, errOvertaken):
			continue
		case err == nil || ctx.Err() != nil || bad < 0 && !isAboutRows(err):
			return err
		case bad < 0 && len(files) > 1:
			return g.loadBoth(ctx, files[:len(files)/2], files[len(files)/2:])
		}
		bad = max(bad, 0)
		if g.reject(ctx, files[bad], err); g.exists {
			// Trying them all again would read the first ones once for each bad file.
			return g.loadBoth(ctx, files[:bad], files[bad+1:])
		}
		files = slices.Delete(files, bad, bad+1)
	}
}

func (g *ingestion) loadBoth(ctx context.Context, first, second []*dropped) error {
	if err := g.loadGroup(ctx, first); err != nil {
		return err
	}
	return g.loadGroup(ctx, second)
}

// culprit returns the index of the file that err is about, or -1.
func culprit(files []*dropped, err error) int {
	fault, ok := errors.AsType[*Error](err)
	if !ok {
		return -1
	}
	return slices.IndexFunc(files, func(file *dropped) bool { return file.location == fault.File })
}

// isAboutRows reports whether err is the fault of some file, though it names none.
func isAboutRows(err error) bool {
	_, value := errors.AsType[*schema.ValueError](err)
	_, rule := errors.AsType[*table.RuleError](err)
	return value || rule || errors.Is(err, ErrEmpty)
}

func (g *ingestion) commit(ctx context.Context, files []*dropped) error {
	locations, keys := make([]string, len(files)), make([]ledgerRow, len(files))
	for i, file := range files {
		locations[i], keys[i] = file.location, file.ledgerRow
	}
	in := New(locations, g.Options)
	defer in.Close()
	for i, src := range in.sources {
		src.pinned, src.seen, src.nameInFolder = true, files[i].pins, files[i].Name
	}
	l := &loading{Load: g.Load, in: in, cat: g.cat, name: g.table, opts: g.opts}
	l.SkipEmpty = false // a file without rows is still loaded
	l.Write = func(tx *table.Tx, rows table.Source) error { return g.write(ctx, tx, rows, files) }
	l.claim = &claim{ledger: g.ledger, keys: keys, admit: func() error {
		if slices.ContainsFunc(files, func(file *dropped) bool { return !g.isNew(file) }) {
			return errOvertaken
		}
		return nil
	}}
	loaded, err := l.run(ctx)
	if err != nil {
		return err
	}
	g.exists, g.report.Loads = true, append(g.report.Loads, loaded)
	for _, file := range files {
		delete(g.reload, file.Name)
		g.record(file, FileLoaded, nil)
	}
	return nil
}

// write brings in the rows, unless a file has changed by the time that all are read.
func (g *ingestion) write(ctx context.Context, tx *table.Tx, rows table.Source, files []*dropped) (err error) {
	if g.Load.Write != nil {
		err = g.Load.Write(tx, rows)
	} else {
		err = tx.Append(ctx, rows)
	}
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := file.checkAsListed(ctx, g.Options.Store); err != nil {
			return inFile(file.location, err)
		}
	}
	return nil
}
