package table_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// A modelColumn is a number, or a struct or a list of structs. It changes in place,
// and its values are kept under its ID.
type modelColumn struct {
	id         int
	name, kind string
	fields     []*modelColumn
}

// modelValues holds a row's values by field ID. A struct or list that is not null
// has an entry too, and a list has one element.
type modelValues map[int]int

func (c *modelColumn) json(values modelValues) any {
	v, present := values[c.id]
	if !present {
		return nil
	}
	object := map[string]any{}
	for _, f := range c.fields {
		object[f.name] = f.json(values)
	}
	switch c.kind {
	case "struct":
		return object
	case "list":
		return []any{object}
	}
	return v
}

func (c *modelColumn) draw(t *rapid.T, values modelValues) {
	for _, f := range c.fields {
		if v := rapid.IntRange(-1, 5).Draw(t, "value"); v < 5 {
			values[f.id] = v
			f.draw(t, values)
		}
	}
}

func (c *modelColumn) describe() (text string) {
	for _, f := range c.fields {
		text += fmt.Sprintf("%d:%s:%s ", f.id, f.name, f.kind) + f.describe()
	}
	return text
}

func TestRandomEvolutionsAgreeWithAModelByFieldID(t *testing.T) {
	l, tables := newLake(t, inMemory()), 0
	rapid.Check(t, func(rt *rapid.T) {
		tables++
		tb := l.create(fmt.Sprint("a.t", tables), "a int, b int, s struct<a: int>, l list<struct<a: int>>")
		inStruct := &modelColumn{3, "s", "struct", []*modelColumn{{5, "a", "int", nil}}}
		inList := &modelColumn{4, "l", "list", []*modelColumn{{7, "a", "int", nil}}}
		root := &modelColumn{0, "", "struct", []*modelColumn{{1, "a", "int", nil}, {2, "b", "int", nil}, inStruct, inList}}
		lastID, partitioned := 7, map[int]bool{}
		var rows []modelValues

		for range rapid.IntRange(1, 25).Draw(rt, "steps") {
			parent := rapid.SampledFrom([]*modelColumn{root, inStruct, inList}).Draw(rt, "parent")
			at := rapid.IntRange(0, len(parent.fields)-1).Draw(rt, "column")
			c, name := parent.fields[at], rapid.SampledFrom([]string{"a", "b", "c", "s"}).Draw(rt, "name")
			path := func(name string) string { return strings.TrimPrefix(parent.name+"."+name, ".") }
			free := !slices.ContainsFunc(parent.fields, func(f *modelColumn) bool { return f.name == name })
			column := rapid.SampledFrom([]string{path(c.name), fmt.Sprint("#", c.id)}).Draw(rt, "called")
			try := func(change table.Alteration, allowed bool) bool {
				if _, err := tb.Alter(t.Context(), change); (err == nil) != allowed {
					rt.Fatalf("allowed is %t, but got %v", allowed, err)
				}
				return allowed
			}
			switch op := rapid.IntRange(0, 8).Draw(rt, "operation"); {
			case op == 0 && free && try(table.AddColumn(path(name), schema.Int), true):
				lastID++
				parent.fields = append(parent.fields, &modelColumn{lastID, name, "int", nil})
			case op == 1 && try(table.RenameColumn(column, name), free || name == c.name):
				c.name = name
			case op == 2 && c.fields == nil && try(table.DropColumn(column), len(parent.fields) > 1 && !partitioned[c.id]):
				parent.fields = slices.Delete(parent.fields, at, at+1)
			case op == 3 && try(table.MoveColumnFirst(column), true):
				parent.fields = slices.Insert(slices.Delete(parent.fields, at, at+1), 0, c)
			case op == 4 && try(table.WidenColumn(column, schema.Long), c.fields == nil):
				c.kind = "long"
			case op == 5 && try(table.SetPartitioning(fmt.Sprintf("truncate(2, %s) as p%d", path(c.name), c.id)), c.fields == nil && parent != inList):
				partitioned[c.id] = true
			case op > 5:
				row := modelValues{0: 0}
				root.draw(rt, row)
				rows = append(rows, row)
				text := must(json.Marshal([]any{root.json(row)}))(rt)
				b, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema.ToArrow(tb.entry().Metadata.Schema()), bytes.NewReader(text))
				must(tb.Append(t.Context(), table.Arrow(oneBatch(t, must(b, err)(rt)))))(rt)
			}
		}

		var described []string
		for _, n := range schema.Nodes(tb.entry().Metadata.Schema()) {
			if n.Name != "element" {
				described = append(described, fmt.Sprintf("%d:%s:%s ", n.ID, n.Name, n.Type.Type()))
			}
		}
		if columns := strings.Join(described, ""); columns != root.describe() {
			rt.Fatalf("the table has %s, and the model %s", columns, root.describe())
		}
		compare := func(where string, keep func(modelValues) bool) {
			var got, want []string
			for b, err := range tb.Scan(table.Where(where)).Batches(t.Context()) {
				got = append(got, jsonRows(rt, must(b, err)(rt))...)
			}
			for _, row := range rows {
				if keep(row) {
					want = append(want, string(must(json.Marshal(root.json(row)))(rt)))
				}
			}
			if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
				rt.Fatalf("where %s: %s", where, diff)
			}
		}
		compare("true", func(modelValues) bool { return true })
		for _, c := range inStruct.fields {
			compare(inStruct.name+"."+c.name+" > 1", func(row modelValues) bool { return row[c.id] > 1 })
			compare(inStruct.name+"."+c.name+" is null", func(row modelValues) bool { return c.json(row) == nil })
		}
	})
}

// jsonRows returns each row as JSON with its keys in order.
func jsonRows(t *rapid.T, b arrow.RecordBatch) (rows []string) {
	var objects []any
	must(0, json.Unmarshal(must(b.MarshalJSON())(t), &objects))(t)
	for _, object := range objects {
		rows = append(rows, string(must(json.Marshal(object))(t)))
	}
	return rows
}
