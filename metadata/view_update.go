package metadata

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// View properties, with Iceberg's defaults.
var (
	viewHistorySize    = IntProperty{Key: "version.history.num-entries", Default: 10, Min: 1}
	dropDialectAllowed = BoolProperty{Key: "replace.drop-dialect.allowed"}
)

// A ViewUpdate is one step from a view's metadata to the next. [SetProperties] and
// [RemoveProperties] are among them.
type ViewUpdate interface {
	applyToView(d *viewDraft) error
}

// DecodeViewUpdate reads one update of a REST commit to a view. It fails with
// [ErrBadUpdate].
func DecodeViewUpdate(raw jsontext.Value) (ViewUpdate, error) {
	return decodeAction(raw, func(m *message, action string) ViewUpdate {
		switch action {
		case "add-schema":
			return offerSchema{parseField(m, "schema", readSchema)}
		case "add-view-version":
			return addViewVersion(parseField(m, "view-version", readViewVersion))
		case "set-current-view-version":
			return chooseViewVersion(field[int](m, "view-version-id"))
		}
		return m.sharedUpdate(action, "views")
	})
}

// A viewDraft is the view that Apply is building. Its maps and slices are its own.
type viewDraft struct {
	View
	added                   []int // the IDs of the new versions
	lastSchema, lastVersion *int  // the IDs that were added last
}

// Apply returns the metadata that follows v, by the rules of Iceberg's Java library.
// A new current version must have every dialect of the old one, unless the property
// replace.drop-dialect.allowed is true. The newest version.history.num-entries
// versions are kept, 10 by default. It fails with [ErrBadUpdate].
func (v *View) Apply(now time.Time, updates ...ViewUpdate) (*View, error) {
	if err := checkOffers(updates); err != nil {
		return nil, refuse(err)
	}
	d := &viewDraft{View: *v}
	d.Properties, d.Versions, d.Log = maps.Clone(v.Properties), slices.Clone(v.Versions), slices.Clone(v.Log)
	for _, u := range updates {
		if err := u.applyToView(d); err != nil {
			return nil, refuse(err)
		}
	}
	if d.CurrentVersionID != v.CurrentVersionID {
		if err := d.moveFrom(v.Current(), now); err != nil {
			return nil, refuse(err)
		}
	}
	if err := d.expire(); err != nil {
		return nil, refuse(err)
	}
	return &d.View, nil
}

// moveFrom checks and logs a change of the current version.
func (d *viewDraft) moveFrom(previous ViewVersion, now time.Time) error {
	current := d.Current()
	before, after := previous.dialects(), current.dialects()
	mayDrop, _ := dropDialectAllowed.Get(d.Properties) // as in Java, anything but true is false
	for _, dialect := range before {
		if !mayDrop && !slices.Contains(after, dialect) {
			return inJava(fmt.Errorf("the new version has no query in dialect %s; add one, or set the view's property %s to true", dialect, dropDialectAllowed.Key),
				"Cannot replace view due to loss of view dialects (%s=false):\nPrevious dialects: [%s]\nNew dialects: [%s]",
				dropDialectAllowed.Key, strings.Join(before, ", "), strings.Join(after, ", "))
		}
	}
	// A new version is logged at its own time. A move to an old one happens now.
	entry := ViewLogEntry{TimestampMs: now.UnixMilli(), VersionID: current.ID}
	if slices.Contains(d.added, current.ID) {
		entry.TimestampMs = current.TimestampMs
	}
	d.Log = append(d.Log, entry)
	return d.setSchemas(versions{d.schemas.all, current.SchemaID})
}

// expire drops the oldest versions, but none that is current or new.
func (d *viewDraft) expire() error {
	size, err := viewHistorySize.Get(d.Properties)
	if err != nil {
		return fmt.Errorf("view property %s is %.60q, but must be a whole number, at least 1", viewHistorySize.Key, d.Properties[viewHistorySize.Key])
	}
	kept := map[int]bool{d.CurrentVersionID: true}
	for _, id := range d.added {
		kept[id] = true
	}
	for _, version := range slices.SortedFunc(slices.Values(d.Versions), func(a, b ViewVersion) int { return cmp.Compare(b.ID, a.ID) }) {
		if int64(len(kept)) < size {
			kept[version.ID] = true
		}
	}
	if len(kept) == len(d.Versions) {
		return nil
	}
	d.Versions = slices.DeleteFunc(d.Versions, func(version ViewVersion) bool { return !kept[version.ID] })
	// A log with a gap would show the wrong version as current during it.
	for i, entry := range slices.Backward(d.Log) {
		if !kept[entry.VersionID] {
			d.Log = d.Log[i+1:]
			break
		}
	}
	return nil
}

func readViewVersion(raw jsontext.Value) (ViewVersion, error) {
	return decodeWith[ViewVersion](raw, "version-id", "timestamp-ms", "schema-id", "representations", "default-namespace")
}

func (r Representation) isSQL() bool { return strings.EqualFold(r.Type, "sql") }

// dialects returns those of the version's queries, in lower case.
func (v ViewVersion) dialects() (all []string) {
	for _, r := range v.Representations {
		if r.isSQL() && r.Dialect != nil {
			all = append(all, strings.ToLower(*r.Dialect))
		}
	}
	return all
}

func (v ViewVersion) check() error {
	if len(v.Representations) == 0 {
		return errors.New("a view's version needs a query")
	}
	for _, r := range v.Representations {
		if r.Type == "" || r.isSQL() && (r.SQL == nil || r.Dialect == nil || *r.Dialect == "") {
			return errors.New(`a view's representation needs a "type", and one of type sql needs "sql" and a "dialect"`)
		}
	}
	if slices.ContainsFunc(v.DefaultNamespace, func(level string) bool { return strings.ContainsRune(level, 0) }) {
		return errors.New("a view's default namespace cannot hold a zero byte")
	}
	dialects := slices.Sorted(slices.Values(v.dialects()))
	for i := 1; i < len(dialects); i++ {
		if dialects[i] == dialects[i-1] {
			return inJava(fmt.Errorf("a view's version has two queries in dialect %s", dialects[i]),
				"Invalid view version: Cannot add multiple queries for dialect %s", dialects[i])
		}
	}
	return nil
}

// same tells whether two versions differ in nothing but their IDs and times.
func (v ViewVersion) same(other ViewVersion) bool {
	return v.SchemaID == other.SchemaID && maps.Equal(v.Summary, other.Summary) &&
		reflect.DeepEqual(v.DefaultCatalog, other.DefaultCatalog) && slices.Equal(v.DefaultNamespace, other.DefaultNamespace) &&
		reflect.DeepEqual(v.Representations, other.Representations) && bytes.Equal(v.Unknown, other.Unknown)
}

type addViewVersion ViewVersion

// applyToView uses an equal version again. Otherwise the ID that was sent stands, if it is past all others.
func (u addViewVersion) applyToView(d *viewDraft) (err error) {
	version := ViewVersion(u)
	if version.SchemaID, err = d.schemas.choose(version.SchemaID, d.lastSchema); err != nil {
		return fmt.Errorf("add a view's version: %w", err)
	}
	if err := version.check(); err != nil {
		return err
	}
	for _, known := range d.Versions {
		if known.same(version) {
			d.lastVersion = &known.ID
			return nil
		}
		version.ID = max(version.ID, known.ID+1)
	}
	if version.ID < 1 || version.ID > math.MaxInt32 {
		return fmt.Errorf("a view's version ID must be 1 to %d, but is %d", math.MaxInt32, version.ID)
	}
	d.Versions, d.added, d.lastVersion = append(d.Versions, version), append(d.added, version.ID), &version.ID
	return nil
}

// A chooseViewVersion holds an ID, or lastAdded.
type chooseViewVersion int

func (u chooseViewVersion) applyToView(d *viewDraft) error {
	if d.CurrentVersionID = int(u); u == lastAdded {
		if d.lastVersion == nil {
			return errors.New("ID -1 means the version that was added last, but this commit has added none")
		}
		d.CurrentVersionID = *d.lastVersion
	}
	if _, ok := d.Version(d.CurrentVersionID); !ok {
		return fmt.Errorf("the view has no version %d", d.CurrentVersionID)
	}
	return nil
}

func (u offerSchema) applyToView(d *viewDraft) error {
	schemas, id, err := d.schemas.offer(0, u.same, u.numbered)
	if err = cmp.Or(err, checkDefaults(u.schema)); err != nil {
		return err
	}
	d.lastSchema = id
	return d.setSchemas(schemas)
}

func (u AssignUUID) applyToView(d *viewDraft) error {
	if !strings.EqualFold(u.UUID, d.UUID) {
		return fmt.Errorf("the view already has the UUID %s", d.UUID)
	}
	return nil
}

func (u UpgradeFormatVersion) applyToView(*viewDraft) error { return checkViewFormat(u.FormatVersion) }

func (u setLocation) applyToView(d *viewDraft) error { return u.set(&d.Location) }

func (u SetProperties) applyToView(d *viewDraft) error {
	maps.Copy(d.Properties, u.Updates)
	return checkShareable("view", u.Updates)
}

func (u RemoveProperties) applyToView(d *viewDraft) error {
	for _, key := range u.Removals {
		delete(d.Properties, key)
	}
	return nil
}
