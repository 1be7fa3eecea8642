package partition_test

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

func split(spec string, s *schema.Schema, b arrow.RecordBatch) ([]partition.Group, error) {
	return must(partition.NewSplitter(must(partition.ParseSpec(spec, s)), s)).Split(b)
}

func oneColumn(s *schema.Schema, arr arrow.Array) arrow.RecordBatch {
	return array.NewRecordBatch(schema.ToArrow(s), []arrow.Array{arr}, int64(arr.Len()))
}

// diffFromRowByRow compares Split with Apply on each row.
func diffFromRowByRow(spec *partition.Spec, s *schema.Schema, b arrow.RecordBatch) string {
	tuples := make([]partition.Tuple, b.NumRows())
	for _, f := range spec.Fields() {
		source, _ := schema.FindID(s, f.SourceID())
		cells := column.NewCells(column.Leaf(b, source.Path))
		for row := range tuples {
			tuples[row] = append(tuples[row], must(partition.Apply(f.Transform, source.Type, cells.At(row))))
		}
	}
	want, got := map[string][]int32{}, map[string][]int32{}
	for row, tuple := range tuples {
		want[tuple.Key()] = append(want[tuple.Key()], int32(row))
	}
	for _, g := range must(must(partition.NewSplitter(spec, s)).Split(b)) {
		got[g.Tuple.Key()] = g.Rows
		for row := 0; g.Rows == nil && row < len(tuples); row++ {
			got[g.Tuple.Key()] = append(got[g.Tuple.Key()], int32(row))
		}
	}
	return cmp.Diff(want, got)
}

func TestSplitAgreesWithTransformingEachRow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := randrows.Schema().Draw(t, "schema")
		spec := randrows.Spec(s).Draw(t, "spec")
		b := randrows.Writable(spec, s, 40).Draw(t, "rows")
		if b.NumRows() > 0 && rapid.Bool().Draw(t, "long") {
			rows := make([]int32, 2500)
			for i := range rows {
				rows[i] = int32(i * i / 1000 % int(b.NumRows()))
			}
			b = column.TakeBatch(b, rows).NewSlice(3, int64(len(rows)))
		}
		if diff := diffFromRowByRow(spec, s, b); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestSplitIntoThousandsOfPartitions(t *testing.T) {
	s, b := must(schema.Parse(orders.DDL)), orders.Batches(5000, 5000, 1)[0]
	for _, spec := range []string{"customer_id", "hour(ts), bucket(16, sku), status", "sku"} {
		if diff := diffFromRowByRow(must(partition.ParseSpec(spec, s)), s, b); diff != "" {
			t.Error(spec, diff)
		}
	}
}

func TestNullIsNotZeroOrEmptyAndAllNaNsAreOne(t *testing.T) {
	nan, otherNaN := schema.FloatValue(schema.KindDouble, math.NaN()), schema.IntValue(schema.KindLong, -1)
	zero, negativeZero := schema.FloatValue(schema.KindDouble, 0), schema.FloatValue(schema.KindDouble, math.Copysign(0, -1))
	for typeName, c := range map[string]struct {
		cells []schema.Value
		want  []partition.Group
	}{
		"long":   {[]schema.Value{nil, zero}, []partition.Group{{partition.Tuple{nil}, []int32{0}}, {partition.Tuple{zero}, []int32{1}}}},
		"string": {[]schema.Value{nil, {}}, []partition.Group{{partition.Tuple{nil}, []int32{0}}, {partition.Tuple{{}}, []int32{1}}}},
		"double": {[]schema.Value{otherNaN, zero, nan, negativeZero}, []partition.Group{
			{partition.Tuple{nan}, []int32{0, 2}}, {partition.Tuple{zero}, []int32{1}}, {partition.Tuple{negativeZero}, []int32{3}},
		}},
	} {
		s := must(schema.Parse("v " + typeName))
		b := column.NewBuilder(schema.ArrowType(s.Field(0).Type), 0)
		for _, v := range c.cells {
			b.Append(v)
		}
		got := must(split("v", s, oneColumn(s, b.Finish())))
		if diff := cmp.Diff(c.want, got); diff != "" || got[0].Tuple.Key() == got[1].Tuple.Key() {
			t.Error(typeName, diff)
		}
	}
}

func TestSplitNamesTheRowThatOverflowsUnlessItIsNull(t *testing.T) {
	s := must(schema.Parse("v int"))
	values := make([]int32, 2000)
	values[1500] = math.MinInt32
	valid := []byte(strings.Repeat("\xff", 250))
	batch := func(nulls int) arrow.RecordBatch {
		return oneColumn(s, column.New(arrow.PrimitiveTypes.Int32, len(values), nulls, [][]byte{valid, arrow.GetBytes(values)}))
	}
	_, err := split("truncate(10, v)", s, batch(0))
	if !errors.Is(err, partition.ErrOverflow) || !strings.Contains(err.Error(), `column "v", row 1501: cannot be partitioned: truncate[10] of -2147483648`) {
		t.Errorf("got %v", err)
	}
	valid[1500/8] &^= 1 << (1500 % 8)
	if groups, err := split("truncate(10, v)", s, batch(1)); err != nil || len(groups) != 2 {
		t.Errorf("got %d groups, %v", len(groups), err)
	}
}

func TestAnUnknownTransformRefusesWritesByName(t *testing.T) {
	var spec partition.Spec
	if err := json.Unmarshal([]byte(`{"fields":[{"source-id":1,"field-id":1000,"name":"z","transform":"zorder[4]"}]}`), &spec); err != nil {
		t.Fatal(err)
	}
	if _, err := partition.NewSplitter(&spec, must(schema.Parse("v int"))); !errors.Is(err, partition.ErrUnknownTransform) || !strings.Contains(err.Error(), "zorder[4]") {
		t.Errorf("got %v", err)
	}
}

func TestPathsAreReadableSafeAndShort(t *testing.T) {
	s := must(schema.Parse(columns))
	spec := must(partition.ParseSpec(`day(at), "2nd.zone"`, s))
	for value, want := range map[string]string{
		"Oslo": "2nd.zone=Oslo", "": "2nd.zone=", "a/b": "2nd.zone-a_b", "x y+z": "2nd.zone-x_y_z", "5%#": "2nd.zone-5__",
		"..": "2nd.zone-._", "é": "2nd.zone-_", strings.Repeat("x", 300): "2nd.zone-" + strings.Repeat("x", 100),
	} {
		if got := partition.Path(spec, s, partition.Tuple{schema.IntValue(schema.KindDate, -1), append(schema.Value{}, value...)}); got != "at_day=1969-12-31/"+want {
			t.Errorf("%q: got %s", value, got)
		}
	}
	if got := partition.Path(spec, s, partition.Tuple{nil, nil}); got != "at_day=null/2nd.zone=null" {
		t.Errorf("nulls: got %s", got)
	}
	folder := regexp.MustCompile(`^[\w.=-]{0,254}[\w=-]$`)
	rapid.Check(t, func(t *rapid.T) {
		name := `"` + strings.ReplaceAll(rapid.StringN(0, 300, -1).Draw(t, "name"), `"`, `""`)
		spec := must(partition.ParseSpec("truncate(400, s) as "+name+`1", truncate(500, s) as `+name+`2", truncate(600, s) as `+name+`3"`, s))
		v := randrows.Value(schema.String).Draw(t, "value")
		path := partition.Path(spec, s, partition.Tuple{v, v, v})
		for part := range strings.SplitSeq(path, "/") {
			if !folder.MatchString(part) || len(path) > 512 {
				t.Fatalf("got %q", path)
			}
		}
	})
}

func BenchmarkSplit(b *testing.B) {
	const rows = 1 << 16
	s, sorted := must(schema.Parse(orders.DDL)), orders.Batches(rows, rows, 1)[0]
	order := make([]int32, rows)
	for i, row := range rand.Perm(rows) {
		order[i] = int32(row)
	}
	for name, batch := range map[string]arrow.RecordBatch{"sorted": sorted, "shuffled": column.TakeBatch(sorted, order)} {
		for _, spec := range []string{"day(ts)", "month(ts)", "day(ts), bucket(8, customer_id)", "truncate(500, customer_id)", "city"} {
			sp := must(partition.NewSplitter(must(partition.ParseSpec(spec, s)), s))
			b.Run(name+"/"+spec, func(b *testing.B) {
				for b.Loop() {
					must(sp.Split(batch))
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
			})
		}
	}
}
