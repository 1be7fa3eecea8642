package table

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

// columnPrefixes start the properties that end in a column's name.
var columnPrefixes = []string{
	"write.metadata.metrics.column.",
	"write.parquet.bloom-filter-enabled.column.",
	"write.parquet.bloom-filter-fpp.column.",
	"write.parquet.bloom-filter-ndv.column.",
	"write.parquet.stats-enabled.column.",
}

// followColumns keeps the properties that name columns in step with the schema.
// Those that the alterations set themselves are left as they were given.
func (d *design) followColumns(from, to *schema.Schema) error {
	now, moved := schema.NodesByID(to), map[string]string{}
	given := func(key string) bool { return d.properties[key] != d.base.Properties[key] }
	var stale []string
	for _, old := range schema.Nodes(from) {
		for _, prefix := range columnPrefixes {
			key, n := prefix+old.FullName, now[old.ID]
			if value, set := d.properties[key]; set && !given(key) {
				if stale = append(stale, key); n != nil && !given(prefix+n.FullName) {
					moved[prefix+n.FullName] = value
				}
			}
		}
	}
	for _, key := range stale {
		delete(d.properties, key)
	}
	maps.Copy(d.properties, moved)

	if given(rowio.NameMappingProperty) {
		return nil
	}
	return rowio.ExtendStoredMapping(d.properties, to)
}

func (d *design) stateProperties(a *attempt) error {
	var removals []string
	updates := maps.Clone(d.properties)
	for key, old := range d.base.Properties {
		if value, kept := d.properties[key]; !kept {
			removals = append(removals, key)
		} else if value == old {
			delete(updates, key)
		}
	}
	if len(removals) > 0 {
		slices.Sort(removals)
		a.update(metadata.RemoveProperties{Removals: removals})
	}
	if len(updates) == 0 {
		return nil
	}
	a.update(metadata.SetProperties{Updates: updates})
	if _, changed := updates[rowio.NameMappingProperty]; changed {
		a.requireRef(metadata.Main) // a commit that adopts files may add to the mapping
		if _, err := rowio.StoredMapping(updates); err != nil {
			return err
		}
	}
	return d.checkWritable(updates)
}

// checkWritable refuses values that later writes would fail on, here or in Java.
func (d *design) checkWritable(updates map[string]string) error {
	s := d.columns.Schema()
	for key := range updates {
		for _, prefix := range columnPrefixes {
			if column, names := strings.CutPrefix(key, prefix); names {
				if _, found := s.FindFieldByName(column); !found {
					return fmt.Errorf("table property %s: %w %q", key, schema.ErrNoColumn, column)
				}
			}
		}
	}
	check := func(properties map[string]string) error {
		_, dataErr := datafile.NewEncoder(s, properties)
		_, manifestErr := manifest.ParseCodec(properties[manifest.CodecProperty])
		return errors.Join(dataErr, manifestErr)
	}
	// A fault that the table had before is not this change's.
	if err := check(d.properties); err != nil && (check(d.base.Properties) == nil || check(updates) != nil) {
		return err
	}
	return nil
}
