package metadata

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// A layout holds a table's schemas, partition specs and sort orders. Versions
// of a table share it for as long as none of those changes.
type layout struct {
	schemas *series[*schema.Schema]
	specs   *series[*partition.Spec]
	orders  *series[partition.SortOrder]

	partitionTypes sync.Map // spec ID to []schema.Type
}

// versions is a list of schemas, specs or sort orders as the JSON has it.
type versions struct {
	all       []jsontext.Value
	currentID int
}

// A series decodes versions: the current one at once, the others on demand.
type series[T any] struct {
	versions
	name       string
	ids        []int
	byID       map[int]func() (T, error)
	current    T
	currentRaw jsontext.Value
}

func newLayout(schemas, specs, orders versions) (*layout, error) {
	return new(layout).next(schemas, specs, orders)
}

// next returns a layout that shares with l what that has decoded.
func (l *layout) next(schemas, specs, orders versions) (next *layout, err error) {
	next = &layout{}
	if next.schemas, err = newSeries("schema", "schema-id", schemas, l.schemas, schemas.decodeWithPast); err != nil {
		return nil, err
	}
	if next.specs, err = newSeries("partition spec", "spec-id", specs, l.specs, alone(decodeSpec)); err != nil {
		return nil, err
	}
	if next.orders, err = newSeries("sort order", "order-id", orders, l.orders, alone(decode[partition.SortOrder])); err != nil {
		return nil, err
	}
	return next, nil
}

func newSeries[T any](name, idKey string, v versions, was *series[T], decodeOne func(raw jsontext.Value, position int) (T, error)) (*series[T], error) {
	s := &series[T]{versions: v, name: name, byID: map[int]func() (T, error){}}
	shared := 0
	for was != nil && shared < min(len(v.all), len(was.all)) && bytes.Equal(v.all[shared], was.all[shared]) {
		shared++
	}
	for position, raw := range v.all {
		var id int
		var err error
		if position < shared {
			id = was.ids[position]
		} else if id, err = decodeMember[int](raw, idKey); err != nil { // early writers gave no IDs, and a missing one is 0
			return nil, fmt.Errorf("%w: a %s: %w", ErrInvalid, name, err)
		}
		if s.byID[id] != nil {
			return nil, fmt.Errorf("%w: %s %d appears twice", ErrInvalid, name, id)
		}
		s.ids = append(s.ids, id)
		if position < shared && v.hasSamePast(was.versions, id, position) {
			s.byID[id] = was.byID[id]
		} else {
			s.byID[id] = sync.OnceValues(func() (T, error) { return decodeOne(raw, position) })
		}
		if id == v.currentID {
			s.currentRaw = raw
		}
	}
	var err error
	s.current, err = s.get(v.currentID)
	return s, err
}

func (s *series[T]) get(id int) (value T, err error) {
	load := s.byID[id]
	if load == nil {
		return value, fmt.Errorf("%w: it has no %s %d", ErrInvalid, s.name, id)
	}
	if value, err = load(); err != nil {
		return value, fmt.Errorf("%w: %s %d: %w", ErrInvalid, s.name, id, err)
	}
	return value, nil
}

func alone[T any](decodeOne func(jsontext.Value) (T, error)) func(jsontext.Value, int) (T, error) {
	return func(raw jsontext.Value, _ int) (T, error) { return decodeOne(raw) }
}

// list returns the current version, and then the others from the last in the file.
// With an error it returns those before the one that is damaged.
func (s *series[T]) list() ([]T, error) {
	all := []T{s.current}
	for _, id := range slices.Backward(s.ids) {
		value, err := s.get(id)
		if err != nil {
			return all, err
		}
		if id != s.currentID {
			all = append(all, value)
		}
	}
	return all, nil
}

// looksAhead tells whether a version's past includes those after it in the list, as
// when another engine goes back to an earlier schema in place.
func (v versions) looksAhead(id, position int) bool {
	return id == v.currentID && position < len(v.all)-1
}

// hasSamePast is for a version that both lists have after the same others. One that is
// only added, and not made current, is not yet the past of the current one.
func (v versions) hasSamePast(was versions, id, position int) bool {
	staysCurrent := id == v.currentID && v.currentID == was.currentID && len(v.all) >= len(was.all)
	return staysCurrent || !v.looksAhead(id, position) && !was.looksAhead(id, position)
}

// decodeWithPast decodes one of a list of schemas, and tells it of those before it.
func (v versions) decodeWithPast(raw jsontext.Value, position int) (*schema.Schema, error) {
	s, err := decodeSchema(raw)
	if err != nil {
		return nil, err
	}
	past := v.all[:position]
	if v.looksAhead(s.ID, position) {
		past = slices.Concat(past, v.all[position+1:])
	}
	if len(past) > 0 {
		schema.SetPast(s, func(yield func(*schema.Schema) bool) {
			for _, raw := range slices.Backward(past) {
				// A damaged schema may have given away any name of those before it.
				if earlier, err := decodeSchema(raw); err != nil || !yield(earlier) {
					return
				}
			}
		})
	}
	return s, nil
}

func decodeSchema(raw jsontext.Value) (*schema.Schema, error) {
	// Decoding takes time in the square of the depth, so look first. A struct
	// costs three levels of JSON: itself, its list of fields, and a field.
	if nestsDeeper(raw, 3*(schema.MaxDepth+2)) {
		return nil, fmt.Errorf("types nest deeper than the limit of %d levels", schema.MaxDepth)
	}
	if len(raw) > maxValueSize {
		return nil, errValueTooLarge
	}
	s, err := schema.FromJSON(raw)
	if err != nil {
		return nil, err
	}
	return s, schema.Validate(s)
}

func decodeSpec(raw jsontext.Value) (*partition.Spec, error) {
	spec, err := decodeNew[partition.Spec](raw)
	if err != nil {
		return nil, err
	}
	for _, f := range spec.Fields() {
		if err := partition.CheckSources(f.Transform, f.SourceIDs); err != nil {
			return nil, err
		}
	}
	return spec, nil
}

// Schema returns the current schema.
func (t *Table) Schema() *schema.Schema { return t.layout.schemas.current }

// SchemaByID returns a current or former schema.
func (t *Table) SchemaByID(id int) (*schema.Schema, error) { return t.layout.schemas.get(id) }

// Schemas returns the current schema, and then the former ones, newest first.
func (t *Table) Schemas() ([]*schema.Schema, error) { return t.layout.schemas.list() }

// SchemaOf returns the schema that the table had when a snapshot was made, or the
// current one if the snapshot is nil or does not say.
func (t *Table) SchemaOf(s *Snapshot) (*schema.Schema, error) {
	if s == nil || s.SchemaID == nil {
		return t.Schema(), nil
	}
	return t.SchemaByID(*s.SchemaID)
}

// Spec returns the partition spec for new files.
func (t *Table) Spec() *partition.Spec { return t.layout.specs.current }

// SpecByID returns a current or former partition spec.
func (t *Table) SpecByID(id int) (*partition.Spec, error) { return t.layout.specs.get(id) }

// Specs returns the current partition spec, and then the former ones, newest first.
func (t *Table) Specs() ([]*partition.Spec, error) { return t.layout.specs.list() }

// SortOrders returns the current sort order, and then the former ones, newest first.
func (t *Table) SortOrders() ([]partition.SortOrder, error) { return t.layout.orders.list() }

// SortOrderByID returns a current or former sort order.
func (t *Table) SortOrderByID(id int) (partition.SortOrder, error) { return t.layout.orders.get(id) }

// SortOrder returns the sort order for new files.
func (t *Table) SortOrder() partition.SortOrder { return t.layout.orders.current }

// PartitionTypes returns the type of each field of a spec, even where its source
// column has been dropped.
func (t *Table) PartitionTypes(specID int) ([]schema.Type, error) {
	if known, ok := t.layout.partitionTypes.Load(specID); ok {
		return known.([]schema.Type), nil
	}
	spec, err := t.SpecByID(specID)
	if err != nil {
		return nil, err
	}
	types := make([]schema.Type, spec.NumFields())
	for i, f := range spec.Fields() {
		source, err := t.sourceType(f)
		if err != nil {
			return nil, err
		}
		types[i] = partition.ResultType(f.Transform, source)
	}
	t.layout.partitionTypes.Store(specID, types)
	return types, nil
}

// SchemaWith returns the newest schema that has a field, and so the field's widest
// type, even if it has since been dropped. It returns nil if no schema has it.
func (t *Table) SchemaWith(fieldID int) (*schema.Schema, error) {
	schemas := t.layout.schemas
	newestFirst := slices.SortedFunc(slices.Values(schemas.ids), func(a, b int) int { return cmp.Compare(b, a) })
	for _, id := range slices.Insert(newestFirst, 0, schemas.currentID) {
		s, err := schemas.get(id)
		if err != nil {
			return nil, err
		}
		if _, ok := schema.FindID(s, fieldID); ok {
			return s, nil
		}
	}
	return nil, nil
}

func (t *Table) sourceType(f partition.Field) (schema.Type, error) {
	s, err := t.SchemaWith(f.SourceID())
	if err != nil {
		return nil, err
	}
	if s != nil {
		if c, _ := schema.FindID(s, f.SourceID()); schema.KindOf(c.Type).IsPrimitive() {
			return c.Type, nil
		}
	}
	switch f.Transform.(type) {
	case iceberg.IdentityTransform, iceberg.TruncateTransform:
		return nil, fmt.Errorf("%w: partition field %q comes from field %d, which is no primitive column of any schema",
			ErrInvalid, f.Name, f.SourceID())
	}
	return schema.Int, nil // the other transforms give one type, or only nulls, whatever the source
}
