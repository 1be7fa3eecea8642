package rowio

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage/storagetest"
)

// compareAsSpecified orders two results of a sort field, without keys.
func compareAsSpecified(f partition.SortField, k schema.Kind, a, b schema.Value) int {
	rank := func(v schema.Value) int {
		switch {
		case v == nil && f.NullsLast != f.Descending:
			return 3
		case v == nil:
			return -3
		case !k.IsFloat():
			return 0
		case v.IsNaN(k):
			return int(math.Copysign(2, v.Float()))
		}
		return int(math.Copysign(1, v.Float()))
	}
	order := cmp.Compare(rank(a), rank(b))
	if order == 0 && a != nil {
		order = schema.Compare(k, a, b)
	}
	if f.Descending {
		return -order
	}
	return order
}

// sortedAsSpecified returns each row as a batch, in order. It is false if a transform overflows.
func sortedAsSpecified(s *schema.Schema, order partition.SortOrder, input []arrow.RecordBatch) (rows []arrow.RecordBatch, ok bool) {
	results, kinds := map[arrow.RecordBatch][]schema.Value{}, make([]schema.Kind, len(order.Fields))
	for _, b := range input {
		for i := range int32(b.NumRows()) {
			row := column.TakeBatch(b, []int32{i})
			rows = append(rows, row)
			for j, f := range order.Fields {
				source, _ := schema.FindID(s, f.SourceID)
				kinds[j] = schema.KindOf(partition.ResultType(f.Transform, source.Type))
				v := schema.Value(column.NewCells(column.Leaf(row, source.Path)).At(0))
				if f.Transform.String() != "identity" {
					var err error
					if v, err = partition.Apply(f.Transform, source.Type, v); err != nil {
						return nil, false
					}
				}
				results[row] = append(results[row], v)
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b arrow.RecordBatch) (by int) {
		for j, f := range order.Fields {
			by = cmp.Or(by, compareAsSpecified(f, kinds[j], results[a][j], results[b][j]))
		}
		return by
	})
	return rows, true
}

func TestFilesFollowTheSortOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := randrows.Schema().Draw(t, "schema")
		spec, order := randrows.Spec(s).Draw(t, "spec"), partition.SortOrder{ID: 1}
		add := func(source int, transform partition.Transform) {
			order.Fields = append(order.Fields, partition.SortField{
				SourceID: source, Transform: transform, Descending: rapid.Bool().Draw(t, "desc"), NullsLast: rapid.Bool().Draw(t, "last"),
			})
		}
		for _, f := range randrows.Spec(s).Draw(t, "terms").Fields() {
			add(f.SourceID(), f.Transform)
		}
		plain, err := partition.ParseOrder(rapid.SampledFrom(randrows.Columns(s)).Draw(t, "column").Quoted, s)
		succeed(t, err)
		add(plain.Fields[0].SourceID, plain.Fields[0].Transform)
		input := rapid.SliceOfN(randrows.Writable(spec, s, 40), 0, 4).Draw(t, "batches")
		properties := map[string]string{metadata.TargetFileSize.Key: rapid.SampledFrom([]string{"500", "1000000"}).Draw(t, "size")}
		meta, err := metadata.New(metadata.Definition{FormatVersion: 3, Schema: s, Spec: spec, SortOrder: order, Properties: properties, Location: "mem://t"})
		succeed(t, err)

		var store storagetest.Memory
		files, err := writeRows(t.Context(), &store, meta, rapid.SampledFrom([]int64{0, 1, 200 << 10}).Draw(t, "budget"), slices.Values(input))
		want, fits := sortedAsSpecified(s, order, input)
		if !fits && errors.Is(err, partition.ErrOverflow) {
			return
		}
		succeed(t, err)
		checkFiles(t, &store, meta, files, want)
		for _, f := range files {
			if f.SortOrderID != 1 {
				t.Fatalf("a file has sort order %d", f.SortOrderID)
			}
		}
	})
}

func TestFloatsSortAsSpecified(t *testing.T) {
	meta := tableOf(t, "mem://t", "v double", "", nil)
	order, err := partition.ParseOrder("v", meta.Schema())
	succeed(t, err)
	keyer, err := partition.NewKeyer(nil, order, meta.Schema())
	succeed(t, err)
	values := []float64{math.Copysign(math.NaN(), -1), math.Inf(-1), -1, math.Copysign(0, -1), 0, 1, math.Inf(1), math.NaN()}
	arr := column.New(arrow.PrimitiveTypes.Float64, len(values), 0, [][]byte{nil, arrow.GetBytes(values)})
	keys, err := keyer.Keys(array.NewRecordBatch(schema.ToArrow(meta.Schema()), []arrow.Array{arr}, -1))
	succeed(t, err)
	for i := 1; i < len(values); i++ {
		if bytes.Compare(keys.Value(i-1), keys.Value(i)) >= 0 {
			t.Errorf("%v does not sort before %v", values[i-1], values[i])
		}
	}
}

func TestAnUnknownOrderWritesUnsortedFiles(t *testing.T) {
	var order partition.SortOrder
	succeed(t, json.Unmarshal([]byte(`{"order-id": 1, "fields": [
		{"source-id": 2, "transform": "zorder", "direction": "asc", "null-order": "nulls-first"}]}`), &order))
	meta, err := metadata.New(metadata.Definition{Schema: numbersTable(t, "mem://t").Schema(), SortOrder: order, Location: "mem://t"})
	succeed(t, err)
	var store storagetest.Memory
	input := slices.Collect(numbers(meta, 50, 3))
	files, err := writeRows(t.Context(), &store, meta, 0, slices.Values(input))
	succeed(t, err)
	if checkFiles(t, &store, meta, files, input); files[0].SortOrderID != 0 {
		t.Errorf("the file claims sort order %d", files[0].SortOrderID)
	}
}

func secondColumn(b arrow.RecordBatch) (*array.Binary, error) {
	return b.Column(1).(*array.Binary), nil
}

func TestTheSorterIsStableUnderAnyBudget(t *testing.T) {
	const rows = 6000
	s := schema.ToArrow(numbersTable(t, "mem://t").Schema())
	for _, budget := range []int64{256 << 10, 2 << 20, 1 << 30} {
		for name, keyOf := range map[string]func(i int, r *rand.Rand) string{
			"zeros":    func(_ int, r *rand.Rand) string { return strings.Repeat("\x00", r.IntN(20)) + "a"[r.IntN(2):] },
			"long":     func(_ int, r *rand.Rand) string { return fmt.Sprint(strings.Repeat("x", 500*r.IntN(2)), r.IntN(900)) },
			"in order": func(i int, _ *rand.Rand) string { return fmt.Sprintf("%05d", i/700) },
			"reversed": func(i int, _ *rand.Rand) string { return fmt.Sprintf("%05d", (rows-i)/700) },
		} {
			random, keys, want := rand.New(rand.NewPCG(1, 2)), make([]string, rows), make([]int32, rows)
			built := column.NewBuilder(arrow.BinaryTypes.Binary, rows)
			for i := range keys {
				keys[i], want[i] = keyOf(i, random), int32(i)
				built.Append([]byte(keys[i]))
			}
			numbered := column.New(arrow.PrimitiveTypes.Int32, rows, 0, [][]byte{nil, arrow.GetBytes(want)})
			sorter := NewSorter(t.Context(), secondColumn, budget)
			succeed(t, sorter.Add(array.NewRecordBatch(s, []arrow.Array{numbered, built.Finish()}, rows)))
			// This also changes the batch, which the sorter must have copied.
			slices.SortStableFunc(want, func(a, b int32) int { return cmp.Compare(keys[a], keys[b]) })
			var got []int32
			for b, err := range sorter.Sorted() {
				succeed(t, err)
				got = append(got, column.Values[int32](b.Column(0))...)
			}
			if sorter.Close(); !slices.Equal(got, want) {
				t.Errorf("%s keys in %d bytes came out of order", name, budget)
			}
		}
	}
}

func TestTheSorterKeepsToItsBudgetAndCleansUp(t *testing.T) {
	const budget, rows = 4 << 20, 400_000 // of over 100 bytes
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	live := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	live()
	before, sorter := live(), NewSorter(t.Context(), secondColumn, budget)
	for b := range numbers(numbersTable(t, "mem://t"), rows, 1) {
		succeed(t, sorter.Add(b))
	}
	var seen, most int64
	for b, err := range sorter.Sorted() {
		if succeed(t, err); seen/(rows/4) != (seen+b.NumRows())/(rows/4) {
			most = max(most, live()-before)
		}
		seen += b.NumRows()
	}
	sorter.Close()
	if left, _ := os.ReadDir(temporary); seen != rows || most > budget || len(left) > 0 {
		t.Errorf("%d rows took %d bytes and left %v", seen, most, left)
	}
}

func TestTheSorterFailsRatherThanLoseRows(t *testing.T) {
	sort := func(ctx context.Context, keysOf KeyFunc) error {
		sorter := NewSorter(ctx, keysOf, 256<<10)
		defer sorter.Close()
		for b := range numbers(numbersTable(t, "mem://t"), 3000, 3000) {
			_ = sorter.Add(b) // Sorted must tell too.
		}
		for _, err := range sorter.Sorted() {
			if err != nil {
				return err
			}
		}
		return nil
	}
	err := sort(t.Context(), func(b arrow.RecordBatch) (*array.Binary, error) {
		if i := slices.Index(column.Values[int32](b.Column(0)), 2500); i >= 0 {
			return nil, &schema.ValueError{Row: int64(i), Err: partition.ErrOverflow}
		}
		return secondColumn(b)
	})
	if bad, ok := errors.AsType[*schema.ValueError](err); !ok || bad.Row != 2500 {
		t.Errorf("got %v, want a fault in row 2500", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if cancel(); !errors.Is(sort(ctx, secondColumn), context.Canceled) {
		t.Error("a cancelled sort went on")
	}
	t.Setenv("TMPDIR", t.TempDir()+"/missing")
	if err := sort(t.Context(), secondColumn); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v without a temporary folder", err)
	}
}

func TestSpilledRowsKeepTheirTypes(t *testing.T) {
	s, err := schema.Parse("id uuid, ids map<uuid, list<uuid>>, s struct<id: uuid>, at timestamp_ns")
	succeed(t, err)
	order, err := partition.ParseOrder("id", s)
	succeed(t, err)
	meta, err := metadata.New(metadata.Definition{FormatVersion: 3, Schema: s, SortOrder: order, Location: "mem://t"})
	succeed(t, err)
	var input []arrow.RecordBatch
	for seed := range 40 {
		input = append(input, randrows.Batch(s, 40).Example(seed))
	}
	var store storagetest.Memory
	files, err := writeRows(t.Context(), &store, meta, 1, slices.Values(input))
	succeed(t, err)
	want, _ := sortedAsSpecified(s, order, input)
	checkFiles(t, &store, meta, files, want)
}
