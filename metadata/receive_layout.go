package metadata

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// received is what a draft knows of the updates that came from a client.
type received struct {
	schema, spec, order *int // the IDs that were added last
	changedLayout       bool
	removedSchemas      bool
	snapshots           []*Snapshot
}

// maxOffers bounds the work of one commit, since each offer is compared with all before it.
const maxOffers = 256

func checkOffers[U any](updates []U) error {
	n := 0
	for _, u := range updates {
		switch any(u).(type) {
		case offerSchema, offerSpec, offerOrder, addViewVersion:
			n++
		}
	}
	if n > maxOffers {
		return fmt.Errorf("the commit adds %d schemas, specs, sort orders or versions, which is more than the limit of %d", n, maxOffers)
	}
	return nil
}

// offer returns the versions of s with one that a client sent, and its ID. As in Java,
// that is the ID of an equal version, or else one past the highest and at least lowest.
func (s *series[T]) offer(lowest int, equal func(T) bool, numbered func(id int) T) (versions, *int, error) {
	next := lowest
	for _, id := range s.ids {
		if known, err := s.get(id); err == nil && equal(known) {
			return s.versions, &id, nil
		}
		next = max(next, id+1)
	}
	v, err := s.with(next, numbered(next))
	return v, &next, err
}

// choose returns the ID that a client means.
func (s *series[T]) choose(id int, added *int) (int, error) {
	if id == lastAdded {
		if added == nil {
			return 0, fmt.Errorf("ID -1 means the %s that was added last, but this commit has added none", s.name)
		}
		id = *added
	}
	if s.byID[id] == nil {
		return 0, fmt.Errorf("there is no %s %d", s.name, id)
	}
	return id, nil
}

// without returns the versions of s but some, which need not be there.
func (s *series[T]) without(ids []int) (versions, error) {
	ids = slices.Sorted(slices.Values(ids))
	kept := versions{currentID: s.currentID}
	for i, id := range s.ids {
		if _, removed := slices.BinarySearch(ids, id); !removed {
			kept.all = append(kept.all, s.all[i])
		} else if id == s.currentID {
			return versions{}, fmt.Errorf("%s %d is the current one, and cannot be removed", s.name, id)
		}
	}
	return kept, nil
}

func readSchema(raw jsontext.Value) (*schema.Schema, error) {
	s, err := decodeSchema(raw)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, n := range schema.Nodes(s) {
		if names[n.FullName] { // a column "a.b" beside a struct a with a field b
			return nil, fmt.Errorf("two columns have the full name %q", n.FullName)
		}
		names[n.FullName] = true
	}
	return s, nil
}

// An offerSchema is a client's add-schema. Like offerSpec and offerOrder, it ignores
// the ID that was sent.
type offerSchema struct{ schema *schema.Schema }

func (u offerSchema) same(s *schema.Schema) bool { return schema.Same(s, u.schema) }

func (u offerSchema) numbered(id int) *schema.Schema {
	return iceberg.NewSchemaWithIdentifiers(id, u.schema.IdentifierFieldIDs, u.schema.Fields()...)
}

func (u offerSchema) apply(d *draft) error {
	if err := checkSchema(u.schema, d.FormatVersion, true); err != nil {
		return err
	}
	d.LastColumnID = max(d.LastColumnID, u.schema.HighestFieldID())
	l := d.layout
	schemas, id, err := l.schemas.offer(0, u.same, u.numbered)
	d.received.schema = id
	return d.setLayout(schemas, l.specs.versions, l.orders.versions, err)
}

type offerSpec struct{ spec *partition.Spec }

func (u offerSpec) numbered(id int) *partition.Spec {
	var fields []partition.Field
	for _, f := range u.spec.Fields() {
		fields = append(fields, f)
	}
	return new(iceberg.NewPartitionSpecID(id, fields...))
}

func (u offerSpec) apply(d *draft) error {
	if err := u.check(d); err != nil {
		return err
	}
	l := d.layout
	specs, id, err := l.specs.offer(0, u.spec.CompatibleWith, u.numbered)
	if err := d.setLayout(l.schemas.versions, specs, l.orders.versions, err); err != nil {
		return err
	}
	// A spec that is used again keeps the field IDs that it had.
	spec, err := d.SpecByID(*id)
	if err == nil {
		d.received.spec, d.received.changedLayout = id, true
		d.LastPartitionID = max(d.LastPartitionID, spec.LastAssignedFieldID())
	}
	return err
}

func readOrder(raw jsontext.Value) (partition.SortOrder, error) {
	type sources struct {
		IDs []int `json:"source-ids"`
	}
	// A SortField keeps only the first source.
	fields, err := decodeMember[[]sources](raw, "fields")
	if err == nil && slices.ContainsFunc(fields, func(f sources) bool { return len(f.IDs) > 1 }) {
		return partition.SortOrder{}, errors.New("a sort field has several sources, with which Java cannot load the table")
	}
	return decodeWith[partition.SortOrder](raw, "fields")
}

type offerOrder struct{ order partition.SortOrder }

func (u offerOrder) same(o partition.SortOrder) bool {
	return slices.EqualFunc(o.Fields, u.order.Fields, func(a, b partition.SortField) bool {
		return a.SourceID == b.SourceID && a.Transform.Equals(b.Transform) && a.Descending == b.Descending && a.NullsLast == b.NullsLast
	})
}

func (u offerOrder) numbered(id int) partition.SortOrder {
	if len(u.order.Fields) == 0 {
		id = 0 // which is reserved for no order
	}
	return partition.SortOrder{ID: id, Fields: u.order.Fields}
}

func (u offerOrder) apply(d *draft) error {
	if err := checkOrderSources(u.order, d.Schema()); err != nil {
		return err
	}
	l := d.layout
	orders, id, err := l.orders.offer(1, u.same, u.numbered)
	if err == nil {
		d.received.order = new(u.numbered(*id).ID)
	}
	return d.setLayout(l.schemas.versions, l.specs.versions, orders, err)
}

// These hold an ID, or lastAdded.
type (
	chooseSchema int
	chooseSpec   int
	chooseOrder  int
)

func (u chooseSchema) apply(d *draft) error {
	id, err := d.layout.schemas.choose(int(u), d.received.schema)
	return d.choose(SetCurrentSchema{id}, err)
}

func (u chooseSpec) apply(d *draft) error {
	id, err := d.layout.specs.choose(int(u), d.received.spec)
	return d.choose(SetDefaultSpec{id}, err)
}

func (u chooseOrder) apply(d *draft) error {
	id, err := d.layout.orders.choose(int(u), d.received.order)
	return d.choose(SetDefaultSortOrder{id}, err)
}

func (d *draft) choose(u Update, err error) error {
	if err != nil {
		return err
	}
	d.received.changedLayout = true
	return u.apply(d)
}

type removeSchemas []int

func (u removeSchemas) apply(d *draft) error {
	l := d.layout
	schemas, err := l.schemas.without(u)
	d.received.removedSchemas = d.received.removedSchemas || len(schemas.all) < len(l.schemas.all)
	return d.setLayout(schemas, l.specs.versions, l.orders.versions, err)
}

type removeSpecs []int

func (u removeSpecs) apply(d *draft) error {
	l := d.layout
	specs, err := l.specs.without(u)
	return d.setLayout(l.schemas.versions, specs, l.orders.versions, err)
}
