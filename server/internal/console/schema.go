package console

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/lakekit/lakekit/schema"
)

const (
	fieldsPerPage   = 100
	versionsPerPage = 5
	mostDifferences = 50
)

type schemaView struct {
	// Versions are newest first, and each field has a state in each of them.
	Versions             []schemaVersion
	Fields               []fieldHistory
	Pager, VersionsPager pager
}

type schemaVersion struct {
	ID             int
	Current, First bool
	Change         schemaChange
}

// A schemaChange is how a schema differs from the one before it.
type schemaChange struct {
	Differences []schema.Difference
	More        int64
}

type fieldHistory struct {
	ID     int
	States []fieldState
}

type fieldState struct {
	// Name is empty in a version that does not have the field.
	Name, Type, Comment, Default string
	Required, Key                bool
	// Change is "added", "dropped", "changed" or empty.
	Change string
}

func compareSchemas(before, after *schema.Schema) schemaChange {
	all := schema.Diff(before, after)
	return schemaChange{all[:min(len(all), mostDifferences)], int64(max(len(all)-mostDifferences, 0))}
}

// typeName leaves out what a nested type holds.
func typeName(t schema.Type) string {
	if schema.Children(t) != nil {
		return t.Type()
	}
	return schema.FormatType(t)
}

func (c *console) schema(_ context.Context, p *page) error {
	all, err := p.Table.Metadata.Schemas()
	if err != nil {
		return err
	}
	all = slices.SortedFunc(slices.Values(all), func(a, b *schema.Schema) int { return cmp.Compare(b.ID, a.ID) })
	v := &schemaView{}
	var shown []*schema.Schema
	shown, v.VersionsPager = paged(p.address, "versions", all, versionsPerPage)

	states := map[int][]fieldState{}
	for i, s := range shown {
		version := schemaVersion{ID: s.ID, Current: s.ID == p.Table.Metadata.Schema().ID, First: true}
		before := s
		if next := int(v.VersionsPager.From) + i; next < len(all) {
			before, version.First = all[next], false
		}
		version.Change = compareSchemas(before, s)
		v.Versions = append(v.Versions, version)
		for id, state := range fieldStates(before, s) {
			if states[id] == nil {
				states[id] = make([]fieldState, len(shown))
			}
			states[id][i] = state
		}
	}
	var ids []int
	ids, v.Pager = paged(p.address, "page", slices.Sorted(maps.Keys(states)), fieldsPerPage)
	for _, id := range ids {
		v.Fields = append(v.Fields, fieldHistory{id, states[id]})
	}
	p.Title, p.Schema = "Schema", v
	return nil
}

// fieldStates describes, by ID, the fields of a schema and those that it dropped.
func fieldStates(before, after *schema.Schema) map[int]fieldState {
	states, earlier, changed := map[int]fieldState{}, schema.NodesByID(before), map[int]bool{}
	for id := range earlier {
		states[id] = fieldState{Change: "dropped"}
	}
	for _, d := range schema.Diff(before, after) {
		changed[d.ID] = true
	}
	for _, n := range schema.Nodes(after) {
		state := fieldState{
			Name: n.FullName, Type: typeName(n.Type), Comment: n.Doc, Default: schema.WriteDefault.Text(n.Field),
			Required: n.Required, Key: slices.Contains(after.IdentifierFieldIDs, n.ID),
		}
		if earlier[n.ID] == nil {
			state.Change = "added"
		} else if changed[n.ID] {
			state.Change = "changed"
		}
		states[n.ID] = state
	}
	return states
}
