package table

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/lakekit/lakekit/metadata"
)

var (
	// ErrNoRef reports a branch or tag that the table does not have.
	ErrNoRef = errors.New("no such branch or tag")
	// ErrRefExists reports a name that a branch or tag already has.
	ErrRefExists = errors.New("the name is taken")

	errDropMain = errors.New("main is the table itself, and cannot be dropped")
)

const maxRefName = 255

// A Ref describes a branch or tag to create.
type Ref struct {
	Name string
	// At is where it points. The zero Point is the table's current state.
	At Point
	// Replace moves a ref of the same name and kind. Without it, such a ref must
	// already point there.
	Replace bool

	// MaxAge is how old its snapshot may grow before expiry removes the ref.
	// MaxSnapshotAge and MinSnapshots say how much of a branch's history expiry
	// keeps. Zero leaves each as it is, or to the table's properties.
	MaxAge, MaxSnapshotAge time.Duration
	MinSnapshots           int
}

// CreateBranch makes a branch, which takes writes through [OnBranch] and is read
// through [At]. Writers stand on it where they stood at its starting point. It
// returns the snapshot that the branch points to.
func (t *Table) CreateBranch(ctx context.Context, r Ref) (snapshotID int64, err error) {
	return t.createRef(ctx, metadata.Branch, r)
}

// CreateTag names a snapshot, which keeps it from expiring, and returns its ID.
func (t *Table) CreateTag(ctx context.Context, r Ref) (snapshotID int64, err error) {
	return t.createRef(ctx, metadata.Tag, r)
}

// DropBranch removes a branch. Its snapshots stay until they expire.
func (t *Table) DropBranch(ctx context.Context, name string) error {
	return t.dropRef(ctx, metadata.Branch, name)
}

// DropTag removes a tag. Its snapshot stays until it expires.
func (t *Table) DropTag(ctx context.Context, name string) error {
	return t.dropRef(ctx, metadata.Tag, name)
}

func (r Ref) check(kind metadata.RefType) error {
	switch {
	case !isPrintableName(r.Name, maxRefName):
		return fmt.Errorf("a %s's name must be 1 to %d bytes of printable text, not %.60q", kind, maxRefName, r.Name)
	case r.Name == metadata.Main:
		return errors.New("main is the table itself; move it with a rollback or a publish")
	case r.MaxAge < 0 || r.MaxSnapshotAge < 0 || r.MinSnapshots < 0:
		return fmt.Errorf("%s %q: retention cannot be negative", kind, r.Name)
	case kind == metadata.Tag && (r.MaxSnapshotAge != 0 || r.MinSnapshots != 0):
		return fmt.Errorf("tag %q: a tag keeps one snapshot, so only its own age can be limited", r.Name)
	}
	return nil
}

func isPrintableName(name string, maxBytes int) bool {
	return name != "" && len(name) <= maxBytes && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

// retention returns old with what r sets.
func (r Ref) retention(old metadata.Retention) metadata.Retention {
	if r.MaxAge > 0 {
		old.MaxRefAgeMs = max(r.MaxAge.Milliseconds(), 1)
	}
	if r.MaxSnapshotAge > 0 {
		old.MaxSnapshotAgeMs = max(r.MaxSnapshotAge.Milliseconds(), 1)
	}
	if r.MinSnapshots > 0 {
		old.MinSnapshotsToKeep = r.MinSnapshots
	}
	return old
}

func (t *Table) createRef(ctx context.Context, kind metadata.RefType, r Ref) (int64, error) {
	if err := r.check(kind); err != nil {
		return 0, t.named(err)
	}
	commit, err := t.commitStep(ctx, []WriteOption{onMain}, func(a *attempt, tx *Tx) error {
		meta, target, err := a.find(tx, r.At)
		if err != nil {
			return err
		}
		old, exists := meta.Refs[r.Name]
		ref := metadata.Ref{SnapshotID: target, Type: kind, Retention: r.retention(old.Retention)}
		tx.result.SnapshotID = target
		switch {
		case exists && old.Type != kind:
			return fmt.Errorf("%w: %q is a %s", ErrRefExists, r.Name, old.Type)
		case exists && old.SnapshotID != target && !r.Replace:
			return fmt.Errorf("%w: %s %q is at snapshot %d", ErrRefExists, kind, r.Name, old.SnapshotID)
		case ref == old:
			return nil
		}
		return a.setRef(r.Name, ref)
	})
	return commit.SnapshotID, err
}

// find returns the snapshot at a point. In a table that has none it makes an empty
// one, which main and a new branch then have in common.
func (a *attempt) find(tx *Tx, p Point) (*metadata.Table, int64, error) {
	meta, err := a.metadata()
	if err != nil {
		return nil, 0, err
	}
	found, err := tx.table.stateAt(meta, p)
	switch {
	case err != nil:
		return nil, 0, err
	case found.snapshot != nil:
		return meta, found.snapshot.ID, nil
	}
	next, err := a.snapshotFor(tx)
	if err != nil {
		return nil, 0, err
	}
	return meta, next.id, a.closeSnapshot()
}

// setRef makes or moves a ref. A branch takes along where its writers stand.
func (a *attempt) setRef(name string, ref metadata.Ref) error {
	meta, err := a.metadata()
	if err != nil {
		return err
	}
	a.requireRef(name)
	if ref.Type == metadata.Branch && meta.Refs[name].SnapshotID != ref.SnapshotID {
		if err := a.carryRecords(newLineage(meta), name, ref.SnapshotID); err != nil {
			return err
		}
	}
	a.update(metadata.SetSnapshotRef{Name: name, SnapshotID: ref.SnapshotID, Type: ref.Type, Retention: &ref.Retention})
	return nil
}

// moveBranch points a branch that exists, or main, at another snapshot.
func (a *attempt) moveBranch(name string, snapshotID int64) error {
	return a.setRef(name, metadata.Ref{SnapshotID: snapshotID, Type: metadata.Branch, Retention: a.draft.Refs[name].Retention})
}

func (t *Table) dropRef(ctx context.Context, kind metadata.RefType, name string) error {
	if name == metadata.Main {
		return t.named(errDropMain)
	}
	_, err := t.commitStep(ctx, []WriteOption{onMain}, func(a *attempt, _ *Tx) error {
		if err := checkRef(a.draft, kind, name); err != nil {
			return err
		}
		a.requireRef(name)
		a.update(metadata.RemoveSnapshotRef{Name: name})
		a.forgetRecords(newLineage(a.draft), name)
		return nil
	})
	return err
}

// checkRef refuses a name that is not a ref of the given kind. Main is a branch
// even before its first snapshot.
func checkRef(meta *metadata.Table, kind metadata.RefType, name string) error {
	switch ref, exists := meta.Refs[name]; {
	case name == metadata.Main && kind == metadata.Branch:
	case !exists:
		return fmt.Errorf("%w: %q", ErrNoRef, name)
	case ref.Type != kind:
		return fmt.Errorf("%q is a %s, not a %s", name, ref.Type, kind)
	}
	return nil
}
