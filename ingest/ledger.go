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

	// only, if it is set, is the one key that will be asked for.
	only string

	ledgerIndex
	// at is the attempt as of which keys count as loaded.
	at string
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
	if uuid := of.Metadata.UUID; uuid != l.of {
		*l = ledger{cat: l.cat, of: uuid, only: l.only}
	}
	l.tableFolder, l.store = of.Metadata.Location, of.Files.Store
	var head string
	if l.folder = ""; last != nil {
		head, l.folder, _ = strings.Cut(last.Checkpoint, checkpointSeparator)
	}
	missing := l.follow(head)
	if missing != "" {
		if err := l.read(ctx); err != nil {
			return err
		}
		if missing = l.follow(head); missing != "" {
			return fmt.Errorf("%w: its ledger %s lacks the attempt %q; if the ledger was changed, roll that back", ErrLedger, l.name(), missing)
		}
	}
	return nil
}

// follow makes the attempts from head back to the first the loaded ones. If one of them
// has not been read, it changes nothing and returns its ID.
func (l *ledger) follow(head string) (missing string) {
	var line []int32
	was, i := l.attemptOf(l.at), l.attemptOf(head)
	for ; i != noAttempt && i != was; i = l.attempts[i].previous {
		if !l.attempts[i].read || len(line) > len(l.attempts) { // only damage makes a circle
			if len(line) == 0 {
				return head
			}
			return l.attempts[i].id.String()
		}
		line = append(line, i)
	}
	var depth int32
	if i != noAttempt {
		depth = l.attempts[i].depth
	} else { // it starts over, as after a rollback
		for i := range l.attempts {
			l.attempts[i].depth = 0
		}
	}
	for _, i := range slices.Backward(line) {
		depth++
		l.attempts[i].depth = depth
	}
	l.at = head
	return ""
}

func (l *ledger) remember(row *ledgerRow) {
	if attempt := l.addAttempt(row); l.only == "" || l.only == row.key() {
		l.addKey(row, attempt)
	}
}

// loaded returns the last load of a file or an ID, or nil.
func (l *ledger) loaded(row *ledgerRow) *ledgerEntry { return l.latest(markOf(row.key())) }

func (l *ledger) hasNamesake(file *ledgerRow) bool {
	for range l.namesakes(file) {
		return true
	}
	return false
}

// folderOfCopy returns another folder from which a file with the same name and content was
// loaded, or "". It keeps a folder that was moved or mounted elsewhere from loading twice.
func (l *ledger) folderOfCopy(file *dropped) string {
	for e := range l.namesakes(&file.ledgerRow) {
		if e.digest == file.content {
			return l.folders[e.folder]
		}
	}
	return ""
}
