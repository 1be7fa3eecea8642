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

// ErrLedger is matched by the error for a table whose ledger is lost or incomplete.
var ErrLedger = errors.New("there is no telling what has been loaded")

// A ledgerRow says that an attempt meant to load a file or a load ID. One without an
// attempt only remembers a file's digest.
type ledgerRow struct {
	Attempt  string `iceberg:"attempt"`
	Previous string `iceberg:"previous"`
	// Folder is empty where Name is a load ID.
	Folder   string `iceberg:"folder"`
	Name     string `iceberg:"name"`
	Size     int64  `iceberg:"size"`
	Modified int64  `iceberg:"modified_ns"`
	Digest   string `iceberg:"sha256"`
}

// key is the same for a file whichever of the folders above it was named.
func (r *ledgerRow) key() string {
	if r.Folder == "" {
		return "id " + r.Name
	}
	return r.Folder + r.Name
}

// A ledger knows what one branch of a table has loaded.
//
// A load first appends (attempt, previous attempt, keys) to the ledger's own table, and
// then commits its rows with that attempt as [catalog.LedgerWriter]'s checkpoint. A key is loaded
// if its attempt is reached by following "previous" from the checkpoint. So the rows and
// the keys take effect in one commit, and whatever carries writer records along with
// rows (branches, publish, rollback) carries the keys.
//
// Rows are only ever added, so what has been read stays true.
type ledger struct {
	cat catalog.Catalog
	// of is the UUID of the table.
	of string
	// tableFolder is where that table is, and store how to read there.
	tableFolder string
	store       storage.Store

	attempts map[string][]*ledgerRow
	// seen has each digest that was taken of a file, loaded or not.
	seen map[string][]*ledgerRow

	// loaded has the latest row of each key, as of the attempt at.
	loaded map[string]*ledgerRow
	at     string
	// names indexes the loaded files by their paths in their folders, once that is needed.
	names map[string][]*ledgerRow
	// folder is where the checkpoint says that the ledger's files are.
	folder string
}

// The checkpoint also names the ledger's folder, to find it without the catalog.
const checkpointSeparator = " in "

// catchUp brings the ledger to where t's branch stands now.
func (l *ledger) catchUp(ctx context.Context, t *table.Table) error {
	entry, err := t.Entry(ctx)
	if err != nil {
		return err
	}
	last, err := t.Writer(ctx, catalog.LedgerWriter)
	if err != nil {
		return err
	}
	if err := l.moveTo(ctx, entry, last); err != nil {
		return fmt.Errorf("table %s: %w", t.Name(), err)
	}
	return nil
}

// moveTo brings the ledger to a writer record of a table.
func (l *ledger) moveTo(ctx context.Context, of *catalog.Entry, last *table.WriterRecord) error {
	if uuid := of.Metadata.UUID; uuid != l.of || l.attempts == nil {
		*l = ledger{cat: l.cat, of: uuid, attempts: map[string][]*ledgerRow{}, seen: map[string][]*ledgerRow{}}
	}
	l.tableFolder, l.store = of.Metadata.Location, of.Files.Store
	var head string
	if l.folder = ""; last != nil {
		head, l.folder, _ = strings.Cut(last.Checkpoint, checkpointSeparator)
	}
	line, missing := l.lineTo(head)
	if missing != "" {
		if err := l.read(ctx); err != nil {
			return err
		}
		if line, missing = l.lineTo(head); missing != "" {
			return fmt.Errorf("%w: its ledger %s lacks the attempt %q; if the ledger was changed, roll that back", ErrLedger, l.name(), missing)
		}
	}
	if head == l.at {
		return nil
	}
	if len(line) == 0 || l.at == "" || line[len(line)-1][0].Previous != l.at { // it starts over, as after a rollback
		l.loaded = make(map[string]*ledgerRow, len(l.seen))
	}
	for _, rows := range slices.Backward(line) {
		for _, row := range rows {
			l.loaded[row.key()] = row
		}
	}
	l.at, l.names = head, nil
	return nil
}

// lineTo returns the attempts from head back to the one that the ledger is at, or else
// to the first. If one of them has not been read, it returns its ID.
func (l *ledger) lineTo(head string) (line [][]*ledgerRow, missing string) {
	for id := head; id != "" && id != l.at; {
		rows := l.attempts[id]
		if len(rows) == 0 || len(line) > len(l.attempts) { // only damage makes a circle
			return nil, id
		}
		line, id = append(line, rows), rows[0].Previous
	}
	return line, ""
}

func (l *ledger) remember(row *ledgerRow) {
	if row.Attempt != "" {
		l.attempts[row.Attempt] = append(l.attempts[row.Attempt], row)
	}
	key := row.key()
	l.seen[key] = append(l.seen[key], row)
}

// namesakes returns the loaded files that have a path in their folder.
func (l *ledger) namesakes(name string) []*ledgerRow {
	if l.names == nil {
		l.names = make(map[string][]*ledgerRow, len(l.loaded))
		for _, row := range l.loaded {
			if row.Folder != "" {
				l.names[row.Name] = append(l.names[row.Name], row)
			}
		}
	}
	return l.names[name]
}

// copyOf returns a file with the same name and content that was loaded from another
// folder, or nil. It keeps a folder that was moved or mounted elsewhere from loading twice.
func (l *ledger) copyOf(file *ledgerRow) *ledgerRow {
	for _, row := range l.namesakes(file.Name) {
		if row.Digest == file.Digest {
			return row
		}
	}
	return nil
}
