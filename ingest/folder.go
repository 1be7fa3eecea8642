package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// ErrFilesLeft ends a [Pass] in which some files could not be loaded. The others were.
var ErrFilesLeft = errors.New("not every file was loaded")

// A Folder is a place where files arrive, each to be loaded once.
//
// A file is known by its location. Files are found at any depth, other than hidden,
// temporary and marker files. A symbolic link stands for the file that it leads to.
type Folder struct {
	Location string
	// Globs, if there are any, pick the files. One without a slash matches a file's own
	// name, and others its path in the folder, where ** stands for any number of folders.
	Globs []string
	// Reload names files to load even if they have been, by their locations or their
	// paths in the folder. The rows that they brought before stay.
	Reload []string
	// Options says how to read the files, and Load how to write them. It takes no ID.
	Options Options
	Load    Load
}

// FileStatus says what a [Pass] did with a file that the table did not already have.
type FileStatus string

// The statuses.
const (
	FileLoaded FileStatus = "loaded"
	// FileSkipped is no fault: the file is still being written, say.
	FileSkipped FileStatus = "skipped"
	// FileChanged was loaded before with other content. See Folder.Reload.
	FileChanged FileStatus = "changed"
	FileFailed  FileStatus = "failed"
)

// A FileOutcome is what became of one file.
type FileOutcome struct {
	// Name is its path in the folder.
	Name   string
	Status FileStatus
	// Err says why it was not loaded.
	Err error
}

// A Pass reports one look through a folder.
type Pass struct {
	// Known counts the files that the table had already. Files has the others, by name.
	Known int
	Files []FileOutcome
	// Loads has a report for each commit.
	Loads []Loaded
}

// Count returns the number of files with a status.
func (p Pass) Count(status FileStatus) (n int) {
	for _, f := range p.Files {
		if f.Status == status {
			n++
		}
	}
	return n
}

// Ingest appends the files that the table called name has not had yet, in order of
// name and many to a commit. It is safe to run again after any failure, and beside
// other runs. The options are those of [Input.Load].
//
// A file that is bad, or has changed since it was loaded, does not hold up the rest; the
// error then matches [ErrFilesLeft]. The Pass is valid with any error.
func (f Folder) Ingest(ctx context.Context, cat catalog.Catalog, name string, opts ...table.Option) (Pass, error) {
	g, err := f.start(ctx, cat, name, opts)
	if err != nil {
		return Pass{}, err
	}
	return g.pass(ctx)
}

// An ingestion is what passes over one folder share.
type ingestion struct {
	Folder
	cat    catalog.Catalog
	table  string
	opts   []table.Option
	finder *finder
	ledger *ledger
	// reload has the names that are still to be loaded again.
	reload map[string]bool
	// watch is nil for a single pass.
	watch *watch

	// exists tells whether the pass has found the table, and dryRun whether it may change it.
	exists, dryRun bool
	report         Pass
}

// A dropped is a file that was found in the folder.
type dropped struct {
	ledgerRow
	location string
	// content stands for its digest, which may be known before it is taken.
	content mark
	// pins is set once this run has taken the digest, and ties later reads to it.
	pins *fingerprint
	// target is the place that a symbolic link leads to.
	target string
	// unusable says why it is skipped unread, if it is.
	unusable error
}

func (f Folder) start(ctx context.Context, cat catalog.Catalog, name string, opts []table.Option) (*ingestion, error) {
	if f.Load.ID != "" {
		return nil, errors.New("a folder's files are known by their names, so it takes no load ID")
	}
	if f.Options.Store == nil {
		f.Options.Store = storage.New(nil)
	}
	find, err := newFinder(ctx, cat, f)
	if err != nil {
		return nil, err
	}
	g := &ingestion{Folder: f, cat: cat, table: name, opts: opts, finder: find, ledger: &ledger{cat: cat}, reload: map[string]bool{}}
	for _, file := range f.Reload {
		g.reload[find.nameOf(file)] = true
	}
	return g, nil
}

func (g *ingestion) pass(ctx context.Context) (Pass, error) {
	g.report = Pass{}
	fresh, err := g.survey(ctx)
	for len(fresh) > 0 && err == nil {
		n := g.groupSize(fresh)
		fresh, err = fresh[n:], g.loadGroup(ctx, fresh[:n])
	}
	slices.SortFunc(g.report.Files, func(a, b FileOutcome) int { return strings.Compare(a.Name, b.Name) })
	failed, changed := g.report.Count(FileFailed), g.report.Count(FileChanged)
	switch {
	case err != nil:
	case failed+changed > 0:
		err = fmt.Errorf("%w: %d failed, %d changed since being loaded", ErrFilesLeft, failed, changed)
	case g.Load.SkipEmpty && len(g.report.Loads) == 0:
		err = ErrNoRows
	}
	return g.report, err
}

// catchUp reads the ledger of the table, which may yet have to be made.
func (g *ingestion) catchUp(ctx context.Context) (own string, err error) {
	t, err := table.Open(ctx, g.cat, g.table, g.opts...)
	if g.exists = err == nil; g.Load.Create && catalog.IsMissing(err) {
		*g.ledger = ledger{cat: g.cat}
		return "", nil
	} else if err != nil {
		return "", err
	}
	g.dryRun = t.IsDryRun()
	if err := g.ledger.catchUp(ctx, t); err != nil {
		return "", err
	}
	return g.ledger.tableFolder, nil
}

func (g *ingestion) record(file *dropped, status FileStatus, err error) {
	g.report.Files = append(g.report.Files, FileOutcome{file.Name, status, err})
	if status == FileFailed {
		g.watch.fail(file, err)
	}
}
