package metadata

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// Create returns the table that updates from [DecodeUpdate] make from nothing, as in a
// commit that requires [AssertCreate]. They must give a schema and a location. The
// first upgrade among them sets the format version, which may be 1.
func Create(updates []Update, now time.Time) (*Table, error) {
	t, err := create(updates, now)
	return t, refuse(err)
}

func create(updates []Update, now time.Time) (*Table, error) {
	// A Table always has a layout. So it starts with the first schema, spec and order,
	// which the updates that add them then check, and find to be there.
	first, ok := firstOf[offerSchema](updates)
	if !ok {
		return nil, errors.New("a new table needs a schema")
	}
	spec, _ := firstOf[offerSpec](updates)
	spec.spec = cmp.Or(spec.spec, &partition.Spec{})
	order, _ := firstOf[offerOrder](updates)
	l, err := firstLayout(first.numbered(0), spec.numbered(0), order.numbered(1))
	if err != nil {
		return nil, err
	}
	upgrade, _ := firstOf[UpgradeFormatVersion](updates)
	id, assigned := firstOf[AssignUUID](updates)
	if !assigned {
		id.UUID = uuid.NewString()
	}
	empty := &Table{
		FormatVersion:   cmp.Or(upgrade.FormatVersion, defaultVersion),
		UUID:            id.UUID,
		LastPartitionID: iceberg.PartitionDataIDStart - 1,
		Properties:      map[string]string{},
		Refs:            map[string]Ref{},
		layout:          l,
	}
	updates = slices.Clone(updates)
	for i, u := range updates {
		if set, ok := u.(SetProperties); ok { // clients repeat what they asked for when they staged the table
			updates[i] = SetProperties{withoutReserved(set.Updates)}
		}
	}
	t, err := empty.Apply("", now, updates...)
	if err == nil && t.Location == "" {
		return nil, errors.New("a table needs a location")
	}
	return t, err
}

func firstOf[U Update](updates []Update) (first U, found bool) {
	for _, u := range updates {
		if first, found = u.(U); found {
			break
		}
	}
	return first, found
}

func withoutReserved(properties map[string]string) map[string]string {
	properties = maps.Clone(properties)
	maps.DeleteFunc(properties, func(key, _ string) bool { return isReserved(key) })
	return properties
}

// DecodeDefinition reads the REST request to create a table, all but its name. Columns
// and partition fields get new IDs, as Java gives them. [New] gives such a table Java's
// default properties rather than lakekit's, and takes transforms that it cannot compute.
func DecodeDefinition(request jsontext.Value) (Definition, error) {
	m := newMessage(request)
	d := Definition{
		Schema:     parseField(m, "schema", readSchema),
		SortOrder:  parseOptional(m, "write-order", readOrder),
		Properties: parseOptional(m, "properties", readProperties),
		Location:   parseOptional(m, "location", decode[string]),
		received:   true,
	}
	// Its sources may be 0, which is where Spark starts to number columns.
	spec := parseOptional(m, "partition-spec", decode[iceberg.UnboundPartitionSpec])
	version, err := formatVersion.Get(d.Properties)
	if d.FormatVersion = int(version); m.err != nil || err != nil {
		return Definition{}, refuse(fmt.Errorf("read a table's definition: %w", cmp.Or(m.err, err)))
	}
	err = d.renumber(&spec.PartitionSpec)
	return d, refuse(err)
}

func (d *Definition) renumber(spec *partition.Spec) error {
	fields, _ := schema.Renumber(d.Schema.Fields(), 0)
	fresh := map[int]int{}
	before := schema.Nodes(d.Schema)
	for i, n := range schema.Nodes(iceberg.NewSchema(0, fields...)) {
		fresh[before[i].ID] = n.ID
	}
	var err error
	renumbered := func(ids ...int) (all []int) {
		for _, id := range ids {
			if fresh[id] == 0 {
				err = fmt.Errorf("the partition spec or sort order uses field %d, which is not a column of the table", id)
			}
			all = append(all, fresh[id])
		}
		return all
	}
	d.Schema = iceberg.NewSchemaWithIdentifiers(0, renumbered(d.Schema.IdentifierFieldIDs...), fields...)
	var partitions []partition.Field
	for i, f := range spec.Fields() {
		f.SourceIDs, f.FieldID = renumbered(f.SourceIDs...), iceberg.PartitionDataIDStart+i
		partitions = append(partitions, f)
	}
	d.Spec = new(iceberg.NewPartitionSpec(partitions...))
	for i, f := range d.SortOrder.Fields {
		d.SortOrder.Fields[i].SourceID = renumbered(f.SourceID)[0]
	}
	return err
}

// updates returns what makes the table of a definition that a client sent.
func (d Definition) updates() []Update {
	properties := map[string]string{parquetCodec: newTableCodec}
	maps.Copy(properties, d.Properties)
	return []Update{
		UpgradeFormatVersion{d.FormatVersion},
		offerSchema{d.Schema},
		offerSpec{d.Spec},
		offerOrder{d.SortOrder},
		setLocation(d.Location),
		SetProperties{properties},
	}
}
