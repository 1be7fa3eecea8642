package interop

import (
	"encoding/json"
	"slices"
	"strconv"
	"testing"

	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// defaultRank says which of a column's values is its default. It is also the ID of a row that has them all.
const defaultRank = 1

func addDefaultsWithLakekit(t *testing.T, ours lakekit, ref tableRef, d dataset) {
	var changes []table.Alteration
	for _, f := range d {
		changes = append(changes, table.AddColumn(f.name, must(schema.ParseType(f.kind))(t), table.Default(f.values[defaultRank])))
	}
	must(ours.open(t, ref).Alter(t.Context(), changes...))(t)
}

func addDefaultsWithJava(t *testing.T, _ lakekit, ref tableRef, d dataset) {
	var fields []object
	for i, f := range d {
		var value cell = f.values[defaultRank]
		if matches(`^(boolean|int|long|float|double)$`, f.kind) {
			value = json.RawMessage(f.values[defaultRank])
		}
		fields = append(fields, object{"id": i + 2, "name": f.name, "type": f.kind, "required": false, "initial-default": value, "write-default": value})
	}
	newestJVM.callOn(t, ref, "java.add_columns", args{"schema": string(must(json.Marshal(object{"type": "struct", "fields": fields}))(t))}, nil)
}

func TestColumnDefaultsReadTheSameEverywhere(t *testing.T) {
	t.Parallel()
	for author, add := range map[string]func(*testing.T, lakekit, tableRef, dataset){"lakekit": addDefaultsWithLakekit, "java": addDefaultsWithJava} {
		for _, engine := range []remote{newestSpark, newestJava} {
			t.Run(author+" for "+engine.name, func(t *testing.T) {
				d, ref := primitives.without(cannotRead[engine.name]), tableRef{newLake(t, "sqlite"), "defaults.t"}
				ours := connect(t, ref.lake)
				ours.create(t, ref, nil, rowProperties(3, mergeOnRead))
				opened := ours.open(t, ref)
				must(opened.Append(t.Context(), dataset{}.source(t, 100, 102)))(t) // before the columns are there
				add(t, ours, ref, d)
				must(opened.Append(t.Context(), dataset{}.source(t, 102, 103)))(t) // without them
				must(opened.Append(t.Context(), d.source(t, 0, d.cycle())))(t)     // with them, and nulls stay null
				must(opened.Update(t.Context(), table.Set{"id": 103}, between(100, 101)))(t)

				q := query{Columns: d.columns()}
				want := rowsOf(d.batch(t, 0, d.cycle()), q.Columns)
				for id := 101; id <= 103; id++ {
					want = append(want, slices.Concat(row{strconv.Itoa(id)}, want[defaultRank][1:]))
				}
				for _, e := range []reader{ours, engine} {
					compareRows(t, e, q, want, e.read(t, ref, q).Rows)
				}
			})
		}
	}
}

func TestJavaReadsAnUnknownColumn(t *testing.T) {
	t.Parallel()
	ref := tableRef{newLake(t, "sqlite"), "unknown.t"}
	ours := connect(t, ref.lake)
	ours.create(t, ref, dataset{{name: "later", kind: "unknown"}}, rowProperties(3, mergeOnRead))
	must(ours.open(t, ref).Append(t.Context(), dataset{}.source(t, 0, 2)))(t)
	q := query{Columns: []string{"id", "later"}}
	for _, e := range []reader{ours, newestJava} {
		compareRows(t, e, q, []row{{"0", nil}, {"1", nil}}, e.read(t, ref, q).Rows)
	}
}
