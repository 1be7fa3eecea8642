package schema_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/schema"
)

var (
	i8, i32, i64 = arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64
	f32, f64     = arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64
	u64          = arrow.PrimitiveTypes.Uint64
	str, bin     = arrow.BinaryTypes.String, arrow.BinaryTypes.Binary
)

func tableSchema(t testing.TB, text string) *schema.Schema {
	t.Helper()
	s, err := schema.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func arrowField(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

func stamps(unit arrow.TimeUnit, zone string) arrow.DataType {
	return &arrow.TimestampType{Unit: unit, TimeZone: zone}
}

func dec128(precision, scale int32) arrow.DataType {
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

func dictOf(values arrow.DataType) arrow.DataType {
	return &arrow.DictionaryType{IndexType: i8, ValueType: values}
}

// jsonArray returns an array whose memory must all be freed when the test ends.
func jsonArray(t *testing.T, of arrow.DataType, cells string) arrow.Array {
	t.Helper()
	mem := memory.NewCheckedAllocator(memory.DefaultAllocator)
	arr, _, err := array.FromJSON(mem, of, strings.NewReader(cells))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		arr.Release()
		mem.AssertSize(t, 0)
	})
	return arr
}

// conformed returns the rows of arr as a column "v", or the error, as text.
func conformed(t *testing.T, arr arrow.Array, to string, zone *time.Location) string {
	t.Helper()
	s := tableSchema(t, "v "+to)
	b := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{arrowField("v", arr.DataType())}, nil), []arrow.Array{arr}, int64(arr.Len()))
	defer b.Release()
	out, err := schema.Conform(b, s, zone)
	if err != nil {
		return err.Error()
	}
	defer out.Release()
	if err := array.ValidateRecord(out); err != nil || !out.Schema().Equal(schema.ToArrow(s)) {
		t.Errorf("the result is not canonical: %v, %v", err, out.Schema())
	}
	return strings.Join(randrows.Lines(s, out), "|")
}

func TestConformKeepsEveryValue(t *testing.T) {
	point := arrow.StructOf(arrowField("Y", i8), arrowField("x", str))
	for _, c := range []struct {
		from           arrow.DataType
		cells, to, out string
	}{
		{i8, `[-128, null, 127]`, "int", "-128|null|127"},
		{arrow.PrimitiveTypes.Uint8, `[255, 0]`, "int", "255|0"},
		{arrow.PrimitiveTypes.Uint16, `[65535, 0]`, "float", "65535|0"},
		{arrow.PrimitiveTypes.Int16, `[-32768, 1]`, "long", "-32768|1"},
		{arrow.PrimitiveTypes.Uint32, `[4294967295, 1]`, "long", "4294967295|1"},
		{u64, `[1, 18446744073709551615]`, "decimal(20,0)", "1|18446744073709551615"},
		{i64, `[-2147483648, 2147483647]`, "int", "-2147483648|2147483647"},
		{i64, `[9007199254740992, -9223372036854775808]`, "double", "9007199254740992|-9223372036854776000"},
		{i32, `[7, -1]`, "decimal(4,2)", "7.00|-1.00"},
		{arrow.FixedWidthTypes.Float16, `[1.5, null]`, "float", "1.5|null"},
		{f32, `[0.25, "NaN", "-Inf"]`, "double", "0.25|NaN|-Infinity"},
		{f64, `[0.25, "NaN", "Inf"]`, "float", "0.25|NaN|Infinity"},
		{f64, `[3, null, -9223372036854775808]`, "long", "3|null|-9223372036854775808"},
		{f64, `[19.99, 1e3]`, "decimal(6,2)", "19.99|1000.00"},
		{dec128(5, 1), `["-1.5", null]`, "decimal(9,3)", "-1.500|null"},
		{dec128(9, 3), `["1.500", "0"]`, "decimal(2,1)", "1.5|0.0"},
		{dec128(9, 2), `["19.99", "-3"]`, "double", "19.99|-3"},
		{dec128(9, 2), `["4.00", "-3"]`, "int", "4|-3"},
		{&arrow.Decimal32Type{Precision: 5, Scale: 2}, `["-1.25", "1"]`, "decimal(9,2)", "-1.25|1.00"},
		{&arrow.Decimal64Type{Precision: 15, Scale: 2}, `["-1.25", "1"]`, "decimal(9,2)", "-1.25|1.00"},
		{&arrow.Decimal256Type{Precision: 50, Scale: 2}, `["-1.25", "1"]`, "decimal(9,2)", "-1.25|1.00"},
		{arrow.FixedWidthTypes.Boolean, `[true, null, false]`, "boolean", "true|null|false"},
		{arrow.FixedWidthTypes.Date64, `[-86400000, 0]`, "date", "1969-12-31|1970-01-01"},
		{arrow.FixedWidthTypes.Date32, `[1, -1]`, "timestamp", "1970-01-02T00:00:00|1969-12-31T00:00:00"},
		{arrow.FixedWidthTypes.Time32s, `[86399, 0]`, "time", "23:59:59|00:00:00"},
		{arrow.FixedWidthTypes.Time64ns, `[1000, null]`, "time", "00:00:00.000001|null"},
		{stamps(arrow.Millisecond, ""), `[-1, 1]`, "timestamp", "1969-12-31T23:59:59.999|1970-01-01T00:00:00.001"},
		{stamps(arrow.Nanosecond, "Asia/Tokyo"), `[-1000, null]`, "timestamptz", "1969-12-31T23:59:59.999999+00:00|null"},
		{stamps(arrow.Microsecond, "Asia/Tokyo"), `[0, null]`, "timestamptz", "1970-01-01T00:00:00+00:00|null"},
		{stamps(arrow.Second, ""), `[86400, 0]`, "date", "1970-01-02|1970-01-01"},
		{arrow.BinaryTypes.LargeString, `["é", "", null]`, "string", `"é"|""|null`},
		{arrow.BinaryTypes.StringView, `["", "longer than twelve bytes", null]`, "string", `""|"longer than twelve bytes"|null`},
		{arrow.BinaryTypes.LargeBinary, `["AQ==", "", null]`, "binary", `"01"|""|null`},
		{arrow.BinaryTypes.BinaryView, `["AQI=", null]`, "fixed(2)", `0102|null`},
		{bin, `["w6k=", null]`, "string", `"é"|null`},
		{&arrow.FixedSizeBinaryType{ByteWidth: 1}, `["AQ==", null]`, "binary", `"01"|null`},
		{extensions.NewUUIDType(), `[null, "f79c3e09-677c-4bbd-a479-3f349cb785e7"]`, "uuid", "null|f79c3e09-677c-4bbd-a479-3f349cb785e7"},
		{str, `["2026-07-25", null]`, "date", "2026-07-25|null"},
		{arrow.Null, `[null, null]`, "map<string, struct<a: int not null>>", "null|null"},
		{dictOf(str), `[null, "7", "8", "7"]`, "long", "null|7|8|7"},
		{dictOf(str), `[null, null]`, "string", "null|null"},
		{arrow.RunEndEncodedOf(i32, str), `["a", "a", null, "b"]`, "string", `"a"|"a"|null|"b"`},
		{point, `[{"Y": 1, "x": "a"}, null]`, "struct<x: string not null, y: long, z: date>", `{"a" 1 null}|null`},
		{arrow.ListOf(i8), `[[1], null, [], [null, 1]]`, "list<long>", "[1]|null|[]|[null, 1]"},
		{arrow.LargeListOf(point), `[[null], [{"Y": 1, "x": "a"}]]`, "list<struct<x: string, y: int>>", `[null]|[{"a" 1}]`},
		{arrow.ListViewOf(i8), `[[1, 2], null, [3]]`, "list<int not null>", "[1, 2]|null|[3]"},
		{arrow.FixedSizeListOf(2, f32), `[[1, 2], null, [3, 4]]`, "list<double not null>", "[1, 2]|null|[3, 4]"},
		{arrow.MapOf(i8, str), `[[{"key": 1, "value": "2"}], null, []]`, "map<long, int>", "[1 2]|null|[]"},
	} {
		t.Run(fmt.Sprint(c.from, " to ", c.to), func(t *testing.T) {
			arr := jsonArray(t, c.from, c.cells)
			if got := conformed(t, arr, c.to, nil); got != c.out {
				t.Errorf("got %s, want %s", got, c.out)
			}
			rest := array.NewSlice(arr, 1, int64(arr.Len()))
			defer rest.Release()
			_, want, _ := strings.Cut(c.out, "|")
			if got := conformed(t, rest, c.to, nil); got != want {
				t.Errorf("sliced: got %s, want %s", got, want)
			}
		})
	}
}

func TestConformRefusesWhatWouldChange(t *testing.T) {
	pair := arrow.StructOf(arrowField("k", str), arrowField("v", i8))
	for _, c := range []struct {
		from           arrow.DataType
		cells, to, err string
	}{
		{i64, `[0, 2147483648]`, "int", `column "v", row 2: 2147483648 does not fit int: it is out of range`},
		{u64, `[9223372036854775808]`, "long", "9223372036854775808 does not fit long: it needs a decimal(20,0)"},
		{i64, `[9007199254740993]`, "double", "would have to be rounded"},
		{i64, `[9223372036854775807]`, "double", "would have to be rounded"},
		{i32, `[16777217]`, "float", "would have to be rounded"},
		{f64, `[0.1]`, "float", "0.1 does not fit float: it would have to be rounded"},
		{f64, `[1e300]`, "float", "out of range"},
		{f64, `[1.5]`, "long", "would have to be rounded"},
		{f64, `[9223372036854775808]`, "long", "out of range"},
		{f64, `["NaN"]`, "int", "not a number"},
		{f64, `[0.125]`, "decimal(9,2)", "more than 2 digits after the point"},
		{dec128(9, 3), `["1.005"]`, "decimal(9,2)", "more than 2 digits after the point"},
		{dec128(9, 2), `["100.00"]`, "decimal(5,3)", "out of range"},
		{dec128(38, 0), `["9007199254740993"]`, "double", "would have to be rounded"},
		{arrow.FixedWidthTypes.Date64, `[1]`, "date", "it has a time of day"},
		{arrow.FixedWidthTypes.Time64us, `[86400000000]`, "time", "under 24 hours"},
		{arrow.FixedWidthTypes.Time64ns, `[1]`, "time", "finer than a microsecond"},
		{stamps(arrow.Nanosecond, ""), `[0, -1]`, "timestamp", "row 2: 1969-12-31T23:59:59.999999999 does not fit timestamp: it is finer"},
		{stamps(arrow.Second, ""), `[9223372036855]`, "timestamp", "out of range"},
		{stamps(arrow.Second, "UTC"), `[0]`, "timestamp", "only timestamptz keeps"},
		{bin, `["YQ==", "ww==", "qQ=="]`, "string", `row 2: "\xc3" does not fit string: it is not UTF-8`},
		{arrow.BinaryTypes.LargeBinary, `["/w=="]`, "string", "not UTF-8"},
		{bin, `["AQ=="]`, "uuid", "it has 1 bytes"},
		{str, `["1", "x"]`, "int", `row 2: "x" does not fit int`},
		{dictOf(str), `[null, "1", "1", "x"]`, "int", `row 4: "x" does not fit int`},
		{dictOf(str), `[null, "x"]`, "int", `row 2: "x" does not fit int`},
		{dictOf(str), `["a", null]`, "string not null", "row 2: it is null"},
		{arrow.Null, `[null]`, "int not null", "row 1: it is null"},
		{i32, `[1]`, "string", `column "v" is string, which cannot take values of Arrow type int32`},
		{i64, `[1]`, "timestamp", "cannot take"},
		{i32, `[1]`, "list<int>", "cannot take"},
		{arrow.ListOf(i32), `[[1]]`, "map<int, int>", "cannot take"},
		{arrow.ListOf(i8), `[[1, 2], [], [3, null]]`, "list<int not null>", `column "v.element", row 3: it is null`},
		{arrow.FixedSizeListOf(1, i64), `[[1], null, [5000000000]]`, "list<int>", `column "v.element", row 3: 5000000000`},
		{pair, `[null, {"k": null, "v": 1}]`, "struct<k: string not null, v: int>", `column "v.k", row 2: it is null`},
		{pair, `[null]`, "struct<k: string>", `no such column "v.v"; there are k`},
		{pair, `[null]`, "struct<k: string, v: int, w: int not null>", `column "v.w" is required`},
		{arrow.ListOf(pair), `[[], [{"k": null, "v": 1}]]`, "map<string, int>", `column "v.key", row 2: it is null`},
		{arrow.ListOf(pair), `[[], [null]]`, "map<string, int>", `column "v.key", row 2: it is null`},
		{arrow.StructOf(arrowField("a", i8), arrowField("A", i8)), `[null]`, "struct<a: int>", `column "v.a" is given twice, as "a" and as "A"`},
		{arrow.StructOf(arrowField("ab", i8)), `[null]`, "struct<Ab: int, aB: int>", `no such column "v.ab"`},
	} {
		t.Run(fmt.Sprint(c.from, " to ", c.to), func(t *testing.T) {
			if got := conformed(t, jsonArray(t, c.from, c.cells), c.to, nil); !strings.Contains(got, c.err) {
				t.Errorf("got %s, want an error with %s", got, c.err)
			}
		})
	}
}

func TestConformReadsZonelessTimesInTheZone(t *testing.T) {
	oslo, err := time.LoadLocation("Europe/Oslo")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range [][3]string{
		{`["2026-01-05 10:00:00", "2026-07-25 10:00:00"]`, "timestamptz", "2026-01-05T09:00:00+00:00|2026-07-25T08:00:00+00:00"},
		{`["2026-07-25 10:00:00"]`, "timestamp", "2026-07-25T10:00:00"},
		{`["2026-03-29 02:30:00"]`, "timestamptz", "skipped that time"},
	} {
		if got := conformed(t, jsonArray(t, stamps(arrow.Microsecond, ""), c[0]), c[1], oslo); !strings.Contains(got, c[2]) {
			t.Errorf("%s as %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func TestConformJudgesNothingThatIsHidden(t *testing.T) {
	firstIsNull := []byte{0b10}
	texts := jsonArray(t, str, `["bad", "1"]`)
	inStruct := column.New(arrow.StructOf(arrowField("a", str)), 2, 1, [][]byte{firstIsNull}, texts)
	inList := column.New(arrow.ListOf(str), 2, 1, [][]byte{firstIsNull, arrow.GetBytes([]int32{0, 1, 2})}, texts)
	unused := array.NewDictionaryArray(dictOf(str), jsonArray(t, i8, `[1, 1]`), texts)
	backwards := column.New(arrow.ListViewOf(str), 2, 0, [][]byte{nil, arrow.GetBytes([]int32{1, 0}), arrow.GetBytes([]int32{1, 2})}, texts)
	for _, c := range []struct {
		arr      arrow.Array
		to, want string
	}{
		{inStruct, "struct<a: int not null>", "null|{1}"},
		{inList, "list<int not null>", "null|[1]"},
		{unused, "int not null", "1|1"},
		{backwards, "list<string>", `["1"]|["bad", "1"]`},
	} {
		if got := conformed(t, c.arr, c.to, nil); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
		c.arr.Release()
	}
}

func TestConformChecksValuesOfTheRightType(t *testing.T) {
	tooWide := column.Repeat(dec128(2, 0), []byte{100}, 1)
	notText := column.Repeat(str, []byte{0xff}, 1)
	noEntry := array.NewDictionaryArray(dictOf(str), column.Repeat(i8, []byte{5}, 1), notText)
	for arr, c := range map[arrow.Array][2]string{tooWide: {"decimal(2,0)", "out of range"}, notText: {"string", "not UTF-8"}, noEntry: {"string", "no entry 5"}} {
		if got := conformed(t, arr, c[0], nil); !strings.Contains(got, c[1]) {
			t.Errorf("got %s, want an error with %s", got, c[1])
		}
	}
}

func TestConformSharesMemoryAndMatchesByName(t *testing.T) {
	ids, names := jsonArray(t, i64, `[1, 2]`), jsonArray(t, str, `["a", "b"]`)
	b := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{arrowField("NAME", str), arrowField("id", i64)}, nil), []arrow.Array{names, ids}, 2)
	defer b.Release()
	out, err := schema.Conform(b, tableSchema(t, "id long not null, extra date, name string"), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer out.Release()
	if &column.Values[int64](out.Column(0))[0] != &column.Values[int64](ids)[0] || &column.Bytes(out.Column(2))[0] != &column.Bytes(names)[0] {
		t.Error("columns of the right type were copied")
	}
	if _, err := schema.Conform(b, tableSchema(t, "id long"), nil); !errors.Is(err, schema.ErrNoColumn) {
		t.Errorf("an unknown column gave %v", err)
	}
}

func TestConformAndFromArrowLeaveCanonicalBatchesAsTheyAre(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := randrows.Schema().Draw(t, "schema")
		b := randrows.Batch(s, 20).Draw(t, "rows")
		derived, err := schema.FromArrow(b.Schema())
		// A new table is of format version 2, which has no nanoseconds.
		if err != nil || derived.String() != strings.ReplaceAll(s.String(), "_ns", "") || !slices.EqualFunc(schema.Nodes(derived), schema.Nodes(s), func(a, b *schema.Node) bool {
			return a.ID == b.ID && a.Required == b.Required
		}) {
			t.Fatalf("FromArrow gave %v, %v", derived, err)
		}
		out, err := schema.Conform(b, s, nil)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(randrows.Lines(s, b), randrows.Lines(s, out)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestFromArrowChoosesTypesThatHoldTheValues(t *testing.T) {
	for from, want := range map[arrow.DataType]string{
		i8: "int", arrow.PrimitiveTypes.Uint32: "long", u64: "decimal(20,0)", arrow.FixedWidthTypes.Float16: "float",
		dec128(3, -2): "decimal(5,0)", dec128(2, 5): "decimal(5,5)", &arrow.Decimal256Type{Precision: 60, Scale: 4}: "decimal(38,4)",
		arrow.FixedWidthTypes.Date64: "date", arrow.FixedWidthTypes.Time32s: "time", stamps(arrow.Nanosecond, "+01:00"): "timestamptz",
		arrow.Null: "string", dictOf(arrow.BinaryTypes.LargeString): "string", extensions.NewUUIDType(): "uuid",
		arrow.FixedSizeListOfNonNullable(3, f32): "list<float not null>", arrow.MapOf(str, i8): "map<string, int>",
		arrow.FixedWidthTypes.Duration_s:                         `column "v" has Arrow type duration[s]`,
		arrow.StructOf(arrowField("a", i8), arrowField("a", i8)): `"v.a" appears twice`,
	} {
		s, err := schema.FromArrow(arrow.NewSchema([]arrow.Field{arrowField("v", from)}, nil))
		if err == nil && schema.FormatType(s.Field(0).Type) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, %v; want %s", from, s, err, want)
		}
	}
}
