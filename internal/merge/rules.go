package merge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// The columns that steer an upsert. Package table describes them.
const (
	ChangeColumn = "_change"
	OrderColumn  = "_order"
	KeepColumn   = "_keep"
)

// Columns that only an input has take IDs from firstSpareID, below Iceberg's reserved ones.
const firstSpareID = 2_000_000_000

// The refusals that a caller may want to explain.
var (
	ErrNoKey             = errors.New("the table has no key columns, and no key is named")
	ErrDuplicateKey      = errors.New("a key is in the input twice")
	ErrNullKey           = errors.New("a key cannot be null")
	ErrDeletesNeedWriter = errors.New("the input deletes rows, which a replay of older input would bring back")
)

// Options say how rows are merged, and within what limits.
type Options struct {
	Key                  []string // the schema's own if empty
	LatestBy, SoftDelete string
	DeleteWhen           *filter.Expr
	// MayDelete lets the input remove rows for good.
	MayDelete bool
	Zone      *time.Location
	// Budget is the whole upsert's. An Input and a Join use up to 5/8 of it.
	Budget int64
}

// rules are Options, bound to the columns that an input may have.
type rules struct {
	Options
	// offered is the table's columns, and then those that only an input has. loose
	// is the same with nothing required, and slots are of that.
	offered, loose *schema.Schema
	slots          slots
	tableColumns   int
	tableSlots     int

	// These are slots, or -1.
	key                 []int
	version, flag       int
	change, order, keep int
	deleteWhen          *filter.Bound
}

// IsOffered reports whether s is what [Input.Schema] returns, for which rows must
// leave out the columns that they lack.
func IsOffered(s *schema.Schema) bool {
	return s.NumFields() > 0 && IsSpare(s.Field(s.NumFields()-1))
}

// IsSpare reports whether f is a column that only an input has.
func IsSpare(f schema.Field) bool { return f.ID >= firstSpareID }

func newRules(s *schema.Schema, o Options) (r rules, err error) {
	r = rules{Options: o, slots: slotsOf(s), tableColumns: s.NumFields()}
	r.tableSlots = len(r.slots)
	if err := r.bindKey(s); err != nil {
		return r, err
	}
	if r.version, err = r.bindRole(s, "the column that says which row is latest", o.LatestBy, func(c slot) bool { return schema.KindOf(c.Type).IsPrimitive() }, "have an order"); err != nil {
		return r, err
	}
	if r.flag, err = r.bindRole(s, "the column that marks deleted rows", o.SoftDelete, func(c slot) bool {
		return schema.KindOf(c.Type) == schema.KindBoolean && len(c.Path) == 1 && c.ID != r.idOf(r.version)
	}, "be a top-level boolean of its own"); err != nil {
		return r, err
	}
	r.offer(s)
	if o.DeleteWhen != nil {
		r.deleteWhen, err = filter.Bind(*o.DeleteWhen, r.loose, o.Zone)
	}
	return r, err
}

func (r *rules) idOf(slot int) int {
	if slot < 0 {
		return -1
	}
	return r.slots[slot].ID
}

func (r *rules) bindKey(s *schema.Schema) error {
	names := r.Key
	if len(names) == 0 {
		for _, id := range s.IdentifierFieldIDs {
			names = append(names, fmt.Sprint("#", id))
		}
	}
	if len(names) == 0 {
		return ErrNoKey
	}
	for _, name := range names {
		i, err := r.bindRole(s, "a key column", cmp.Or(name, `""`), func(c slot) bool {
			k := schema.KindOf(c.Type)
			return k.IsPrimitive() && !k.IsFloat()
		}, "be neither nested nor a floating-point number")
		if err != nil {
			return err
		}
		r.key = append(r.key, i)
	}
	return nil
}

// bindRole returns the slot of a column with a part to play, or -1 for no name.
func (r *rules) bindRole(s *schema.Schema, role, name string, suits func(slot) bool, need string) (int, error) {
	if name == "" {
		return -1, nil
	}
	c, err := schema.Find(s, name)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", role, err)
	}
	switch i := r.slots.index(c.ID); {
	case slices.Contains(r.key, i):
		return 0, fmt.Errorf("%q cannot be %s: it is in the key already", c.FullName, role)
	case !suits(r.slots[i]):
		return 0, fmt.Errorf("%q is a %s, but %s must %s", c.FullName, schema.FormatType(c.Type), role, need)
	default:
		return i, nil
	}
}

// offer adds the columns that only an input has. A column of the table keeps its
// name, and is then plain data.
func (r *rules) offer(s *schema.Schema) {
	// Whether a row takes a default, or needs a value, shows only once it has met the table.
	fields := withSlots(s.Fields(), func(f *schema.Field) { f.WriteDefault = nil })
	spare := func(name string, t schema.Type) int {
		if _, err := schema.Member(s, fields, name); err == nil {
			return -1
		}
		fields = append(fields, schema.Field{ID: firstSpareID + len(fields), Name: name, Type: t})
		return r.tableSlots + len(fields) - 1 - r.tableColumns
	}
	r.change = spare(ChangeColumn, schema.String)
	r.order = spare(OrderColumn, schema.Binary)
	r.keep = spare(KeepColumn, &schema.ListType{ElementID: firstSpareID, Element: schema.String})
	if r.DeleteWhen != nil {
		for name, t := range r.DeleteWhen.Columns() {
			spare(name, t)
		}
	}
	r.offered, r.loose = schema.Derive(s, r.KeyIDs(), fields), schema.Derive(s, nil, withSlots(fields, func(f *schema.Field) { f.Required = false }))
	r.slots = slotsOf(r.loose)
}

// KeyIDs returns the field IDs of the key.
func (r *rules) KeyIDs() []int {
	ids := make([]int, len(r.key))
	for i, slot := range r.key {
		ids[i] = r.idOf(slot)
	}
	return ids
}

// keyer returns what spells the keys of batches in s as bytes. No key starts with another.
func (r *rules) keyer(s *schema.Schema) (*partition.Keyer, error) {
	var order partition.SortOrder
	for _, id := range r.KeyIDs() {
		order.Fields = append(order.Fields, partition.SortField{SourceID: id, Transform: iceberg.IdentityTransform{}})
	}
	return partition.NewKeyer(nil, order, s)
}
