package table_test

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

var upsertSeeds = flag.Int("upsert.seeds", 4, "seeds for the model of upsert, in each mode")

type modelKey struct {
	Shop string `iceberg:"shop"`
	ID   int32  `iceberg:"id"`
}

// In a modelRow, "" and 0 stand for null.
type modelRow struct {
	A, B    string
	Version int64
	Gone    bool
}

type modelChange struct {
	modelKey
	A       string   `iceberg:"a"`
	B       string   `iceberg:"b"`
	Version *int64   `iceberg:"version"`
	Change  string   `iceberg:"_change"`
	Order   []byte   `iceberg:"_order"`
	Keep    []string `iceberg:"_keep"`
}

// applyToModel is an upsert by the book, a change at a time.
func applyToModel(rows map[modelKey]modelRow, changes []modelChange, latest, soft bool) {
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b modelChange) int { return bytes.Compare(a.Order, b.Order) })
	// least is the oldest version that may still apply, and newest that of the input so far.
	least, newest := map[modelKey]int64{}, map[modelKey]int64{}
	for key, row := range rows {
		if least[key] = row.Version; row.Gone && row.Version > 0 {
			least[key]++
		}
	}
	// A delete's own values fill in a marked row that nothing else gave them to.
	fillers, given := map[modelKey]modelChange{}, map[modelKey][2]bool{}
	for _, c := range changes {
		key, version := c.modelKey, newest[c.modelKey]
		if c.Version != nil {
			version = *c.Version
		}
		if latest {
			if version < newest[key] {
				continue
			}
			if newest[key] = version; version > 0 && version < least[key] {
				continue
			}
		}
		row, exists := rows[key]
		if _, isNew := given[key]; !exists && !isNew {
			given[key] = [2]bool{}
		}
		switch delete(fillers, key); {
		case c.Change == "insert":
			row.Version, row.Gone = version, false
			for i, value := range []string{c.A, c.B} {
				if slices.Contains(c.Keep, "ab"[i:i+1]) {
					continue
				}
				*[]*string{&row.A, &row.B}[i] = value
				if has, isNew := given[key]; isNew {
					has[i] = true
					given[key] = has
				}
			}
			rows[key] = row
		case !soft:
			delete(rows, key)
			least[key] = 0
		case exists || latest && version > 0:
			if row.Gone = true; latest && version > 0 {
				row.Version = version
			}
			rows[key], fillers[key] = row, c
		}
	}
	for key, c := range fillers {
		if has, isNew := given[key]; isNew {
			row := rows[key]
			if !has[0] && !slices.Contains(c.Keep, "a") {
				row.A = c.A
			}
			if !has[1] && !slices.Contains(c.Keep, "b") {
				row.B = c.B
			}
			rows[key] = row
		}
	}
}

func drawChanges(r *rand.Rand, round int) []modelChange {
	keys, ordered := []int32{3, 40, 400}[r.IntN(3)], r.IntN(2) == 0
	changes := make([]modelChange, r.IntN(600))
	for i := range changes {
		c := modelChange{
			modelKey: modelKey{[]string{"", "x", "x\x00"}[r.IntN(3)], r.Int32N(keys) - 1}, Change: "insert",
			A: fmt.Sprint("a", r.IntN(3)), B: fmt.Sprint("b", r.IntN(1000)), Version: new(1 + int64(round) + r.Int64N(4)),
			Keep: [][]string{nil, nil, {"a"}, {"b"}, {"b", "a"}}[r.IntN(5)],
		}
		if ordered {
			c.Order = []byte{byte(r.IntN(9)), 0}[:r.IntN(3)]
		}
		if r.IntN(4) == 0 {
			if c.Change = "delete"; r.IntN(3) == 0 {
				c.Version = nil
			}
		}
		changes[i] = c
	}
	return changes
}

func modelLines(rows map[modelKey]modelRow, soft bool) (lines []string) {
	orNull := func(text string, null bool) string { return map[bool]string{false: text, true: "NULL"}[null] }
	for key, row := range rows {
		lines = append(lines, fmt.Sprintf("%s|%d|%s|%s|%d|%s", key.Shop, key.ID, orNull(row.A, row.A == ""), orNull(row.B, row.B == ""),
			row.Version, orNull(fmt.Sprint(row.Gone), !soft)))
	}
	return lines
}

func TestUpsertAgreesWithAModel(t *testing.T) {
	var seed uint64
	inEachMode(t, func(t *testing.T, layout table.Option) {
		l := newLake(t, inMemory())
		for i := range *upsertSeeds {
			seed++
			r, latest, soft := rand.New(rand.NewPCG(seed, 0)), i&1 != 0, i&2 != 0
			how := table.Merge{LatestBy: map[bool]string{true: "version"}[latest], SoftDelete: map[bool]string{true: "gone"}[soft]}
			name, model := fmt.Sprint("n.t", i), map[modelKey]modelRow{}
			l.create(name, "shop string not null, id int not null, a string, b string, version long, gone boolean",
				layout, table.Key("shop", "id"), table.PartitionBy("a"))
			// The small budget sets both sides aside, in runs that split a key's changes.
			handles := []tbl{l.open(name), l.open(name, table.MemoryBudget(128<<10))}
			for round := range 5 {
				changes, before, tb := drawChanges(r, round), maps.Clone(model), handles[r.IntN(2)]
				applyToModel(model, changes, latest, soft)
				var want table.RowCounts
				for key, row := range model {
					if old, existed := before[key]; !existed {
						want.AddedRows++
					} else if old != row {
						want.UpdatedRows++
					}
				}
				want.DeletedRows = int64(len(before)-len(model)) + want.AddedRows
				got := must(tb.Upsert(t.Context(), table.Rows(changes), how, table.Batch("w", int64(round), "")))(t)
				if tb.Expect(everything, modelLines(model, soft)...); t.Failed() || got.RowCounts != want {
					t.Fatalf("seed %d, round %d: counted %+v, want %+v", seed, round, got.RowCounts, want)
				}
			}
		}
	})
}

func TestSpilledInputServesASecondAttempt(t *testing.T) {
	l := newLake(t, inMemory())
	tb := l.create("n.t", "id long, v int, note string", table.MemoryBudget(128<<10))
	var input, rivals, want []string
	for id := range 3000 {
		input, rivals = append(input, fmt.Sprint(id*7%3000, "|1")), append(rivals, fmt.Sprint(id, "|0|n"))
		want = append(want, fmt.Sprint(id, "|1|n"))
	}
	expectCounts(t, must(tb.racing(headed("id|v", input...), byID, func() { l.open("n.t").Add(rivals...) }))(t), 0, 3000, 0)
	tb.Expect(everything, want...)
}

// Whatever the types, an upsert gives back its input, and sees that a repeat is one.
func TestUpsertTakesEveryType(t *testing.T) {
	l, tables := newLake(t, inMemory()), 0
	rapid.Check(t, func(rt *rapid.T) {
		drawn := randrows.Schema().Draw(rt, "schema")
		s := iceberg.NewSchema(0, append(drawn.Fields(), schema.Field{ID: 9999, Name: "upsert key", Type: schema.Long})...)
		tables++
		tb := must(table.Create(t.Context(), l, fmt.Sprint("n.t", tables), s, table.FormatVersion(3), table.MemoryBudget(64<<10)))(rt)
		s = must(tb.Entry(t.Context()))(rt).Metadata.Schema()
		how := table.Merge{Key: []string{"upsert key"}}
		for range 2 {
			b := withNumbers(randrows.Batch(drawn, 12).Draw(rt, "rows"), "upsert key")
			rows := table.Batches(func(yield func(arrow.RecordBatch, error) bool) { yield(b, nil) })
			must(tb.Upsert(t.Context(), rows, how))(rt)
			if again := must(tb.Upsert(t.Context(), rows, how))(rt); again.SnapshotID != 0 {
				rt.Fatalf("the repeat did %+v", again)
			}
			var got []string
			for b, err := range tb.Scan(table.Where(`"upsert key" < ?`, b.NumRows())).Batches(t.Context()) {
				got = append(got, randrows.Lines(s, must(b, err)(rt))...)
			}
			if want := randrows.Lines(s, b); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				rt.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}

func withNumbers(b arrow.RecordBatch, name string) arrow.RecordBatch {
	numbers := column.NewBuilder(arrow.PrimitiveTypes.Int64, 0)
	for i := range b.NumRows() {
		numbers.Append(schema.IntValue(schema.KindLong, i))
	}
	fields := append(b.Schema().Fields(), arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64})
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), append(slices.Clone(b.Columns()), numbers.Finish()), b.NumRows())
}
