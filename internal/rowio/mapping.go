package rowio

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

// NameMappingProperty holds the field IDs of the columns of files that have none.
const NameMappingProperty = "schema.name-mapping.default"

// StoredMapping returns nil if a table's properties have none.
func StoredMapping(properties map[string]string) (mapping schema.NameMapping, err error) {
	if text, ok := properties[NameMappingProperty]; ok {
		if err := json.Unmarshal([]byte(text), &mapping); err != nil {
			return nil, fmt.Errorf("table property %s is not a name mapping: %w", NameMappingProperty, err)
		}
	}
	return mapping, nil
}

// ExtendStoredMapping adds the names of s to the mapping in properties, if there is one.
func ExtendStoredMapping(properties map[string]string, s *schema.Schema) error {
	stored, err := StoredMapping(properties)
	if stored == nil {
		return err
	}
	mapping, _ := extendMapping(stored, mappingOf(s.Fields()))
	text, err := json.Marshal(mapping)
	properties[NameMappingProperty] = string(text)
	return err
}

func mappingOf(fields []schema.Field) (mapping schema.NameMapping) {
	for _, f := range fields {
		mapping = append(mapping, iceberg.MappedField{FieldID: &f.ID, Names: []string{f.Name}, Fields: mappingOf(schema.Children(f.Type))})
	}
	return mapping
}

// extendMapping adds the names of extra to base. A name never passes to another
// field, since files that were adopted under it would change their meaning. It
// returns one that was refused for that reason, if any was.
func extendMapping(base, extra schema.NameMapping) (_ schema.NameMapping, refused string) {
	base = slices.Clone(base)
	for _, e := range extra {
		at := slices.IndexFunc(base, func(m iceberg.MappedField) bool { return m.ID() == e.ID() })
		if at < 0 {
			at, base = len(base), append(base, iceberg.MappedField{FieldID: e.FieldID, Names: []string{}})
		}
		for _, name := range e.Names {
			switch holder := slices.IndexFunc(base, func(m iceberg.MappedField) bool { return slices.Contains(m.Names, name) }); {
			case holder < 0:
				base[at].Names = append(slices.Clip(base[at].Names), name)
			case base[holder].ID() != e.ID():
				refused = name
			}
		}
		var below string
		if base[at].Fields, below = extendMapping(base[at].Fields, e.Fields); below != "" {
			refused = below
		}
	}
	return base, refused
}

// Properties returns what a commit of the adopter's files must set in meta, a
// version of the table that may be later than the adopter's.
func (a *Adopter) Properties(meta *metadata.Table) (map[string]string, error) {
	stored, err := StoredMapping(meta.Properties)
	if err != nil {
		return nil, err
	}
	mapping, refused := extendMapping(stored, a.mapping)
	if refused != "" {
		return nil, fmt.Errorf("the name mapping gave %q to another column while the files were being examined; add them again", refused)
	}
	text, err := json.Marshal(mapping)
	if string(text) == meta.Properties[NameMappingProperty] {
		return nil, err
	}
	return map[string]string{NameMappingProperty: string(text)}, err
}
