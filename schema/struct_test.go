package schema_test

import (
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/google/uuid"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/schema"
)

type (
	audit struct {
		CreatedBy string
		secret    int
	}
	level int16
	point struct {
		X float32
		Y *float64
	}
	everything struct {
		OrderID int
		audit
		OK       bool
		Level    level
		Hash     uint64         `iceberg:",decimal(20,0)"`
		Price    schema.Decimal `iceberg:"price,decimal(9, 2),optional"`
		At       time.Time
		Wall     time.Time   `iceberg:",timestamp"`
		Days     []time.Time `iceberg:",date,required"`
		Opens    time.Duration
		Took     time.Duration `iceberg:",long"`
		UserIDs  []uuid.UUID
		Digest   [2]byte
		Blob     []byte
		HTTPHost netip.Addr
		Note     struct{ sql.NullString }
		Count    sql.Null[uint8]
		Home     *point
		Vector   [2]float32
		Stock    map[string][]*int32
		Skipped  chan int `iceberg:"-"`
	}
	// one is a row with the single column "v".
	one[V any] struct{ V V }
)

func describe(s *schema.Schema) string { return schema.FormatType(new(s.AsStruct())) }

func encode[T any](s *schema.Schema, rows ...T) (arrow.RecordBatch, error) {
	e, err := schema.NewEncoder[T](s)
	if err != nil {
		return nil, err
	}
	b, err := e.Encode(rows)
	if _, plain := e.Measure(rows); plain && err != nil {
		return nil, errors.New("the rows were refused, though Measure found that they plainly fit")
	}
	return b, err
}

func decode[T any](s *schema.Schema, b arrow.RecordBatch) ([]T, error) {
	d, err := schema.NewDecoder[T](s)
	if err != nil {
		return nil, err
	}
	return d.Decode(nil, b)
}

func TestOfMapsEveryGoType(t *testing.T) {
	want := tableSchema(t, `order_id long not null, created_by string not null, ok boolean not null, level int not null,
		hash decimal(20,0) not null, price decimal(9,2), at timestamptz not null, wall timestamp not null,
		days list<date not null> not null, opens time not null, took long not null, user_ids list<uuid not null>,
		digest fixed(2) not null, blob binary, http_host string not null, note string, count int,
		home struct<x: float not null, y: double>, vector list<float not null> not null, stock map<string, list<int>>`)
	if got := schema.MustOf[everything](); !got.Equals(want) {
		t.Errorf("got  %s\nwant %s", describe(got), describe(want))
	}
}

func TestEveryGoTypeIsStoredAndComesBack(t *testing.T) {
	at := time.Date(1969, 12, 31, 23, 30, 0, 1000, time.UTC)
	day, zero := at.Truncate(24*time.Hour), time.Time{}
	rows := []everything{{
		OrderID: math.MinInt64, audit: audit{CreatedBy: "é", secret: 1}, OK: true, Level: -3, Hash: math.MaxUint64, Price: schema.NewDecimal(-150, 2),
		At: at, Wall: at, Days: []time.Time{day}, Opens: 90 * time.Minute, Took: 48 * time.Hour, UserIDs: []uuid.UUID{uuid.Max},
		Digest: [2]byte{1, 2}, Blob: []byte{}, HTTPHost: netip.MustParseAddr("::1"), Note: struct{ sql.NullString }{sql.NullString{Valid: true}},
		Count: sql.Null[uint8]{V: 255, Valid: true}, Home: &point{1.5, new(-2.0)}, Vector: [2]float32{1, 2},
		Stock: map[string][]*int32{"b": {nil, new(int32(1))}, "a": nil, "c": {}},
	}, {Price: schema.NewDecimal(0, 2), At: zero, Days: []time.Time{}}}
	s := schema.MustOf[everything]()
	b, err := encode(s, rows...)
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		`-9223372036854775808 "é" true -3 18446744073709551615 -1.50 1969-12-31T23:30:00.000001+00:00 1969-12-31T23:30:00.000001 ` +
			`[1969-12-31] 01:30:00 172800000000000 [ffffffff-ffff-ffff-ffff-ffffffffffff] 0102 "" "::1" "" 255 {1.5 -2} [1, 2] ` +
			`["a" null, "b" [null, 1], "c" []]`,
		`0 "" false 0 0 0.00 0001-01-01T00:00:00+00:00 0001-01-01T00:00:00 [] 00:00:00 0 null 0000 null "" null null null [0, 0] null`,
	}
	if diff := cmp.Diff(want, randrows.Lines(s, b)); diff != "" {
		t.Error(diff)
	}
	back, err := decode[everything](s, b)
	if diff := cmp.Diff(rows, back, cmp.AllowUnexported(everything{}), cmpopts.IgnoreUnexported(audit{}), cmpopts.EquateComparable(netip.Addr{}, schema.Decimal{})); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

// Random batches reach the decoder sliced, with leftovers under their nulls, and
// longer than a chunk.
func TestRandomBatchesSurviveStructs(t *testing.T) {
	type leaf struct {
		N     int32
		Text  *string
		Price schema.Decimal `iceberg:",decimal(38,5)"`
		Key   uuid.NullUUID
	}
	type row struct {
		Flag  *bool
		At    sql.NullTime
		Day   time.Time     `iceberg:",date"`
		Clock time.Duration `iceberg:",time"`
		Ratio *string       `iceberg:",double"`
		Raw   string        `iceberg:",binary"`
		Code  []byte        `iceberg:",fixed(3)"`
		Leaf  *leaf
		Lists [][]*leaf
		ByID  map[int64]*leaf
	}
	s := schema.MustOf[*row]()
	for seed := range 12 {
		b := randrows.Batch(s, 10+seed%3*300).Example(seed)
		rows, err := decode[*row](s, b)
		if err != nil {
			t.Fatal(err)
		}
		again, err := encode(s, rows...)
		if err != nil {
			t.Fatal(err)
		}
		// Go maps have no order, so compare them as maps.
		back, err := decode[*row](s, again)
		if diff := cmp.Diff(rows, back, cmpopts.EquateComparable(schema.Decimal{})); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
		ordered, _ := schema.Select(s, "flag", "at", "day", "clock", "ratio", "raw", "code", "leaf", "lists")
		if diff := cmp.Diff(randrows.Lines(ordered, b), randrows.Lines(ordered, again)); diff != "" {
			t.Fatal(diff)
		}
		for i, r := range rows {
			if start, end := b.Column(9).(*array.Map).ValueOffsets(i); b.Column(9).IsValid(i) && len(r.ByID) != int(end-start) {
				t.Fatalf("row %d has %d entries, want %d", i, len(r.ByID), end-start)
			}
		}
	}
}

func TestFieldsBindByPinnedIDAndElseByName(t *testing.T) {
	type row struct {
		Town  string `iceberg:"city,id=3"`
		Count int8
		Home  struct{ Zip int64 }
	}
	s := tableSchema(t, "city string, COUNT long, town string, home struct<street: string, zip: int>")
	b, err := encode(s, row{"Oslo", 2, struct{ Zip int64 }{150}})
	if err != nil {
		t.Fatal(err)
	}
	if got := randrows.Lines(s, b)[0]; got != `null 2 "Oslo" {null 150}` {
		t.Errorf("got %s", got)
	}
	if back, err := decode[row](s, b); err != nil || back[0].Town != "Oslo" || back[0].Home.Zip != 150 {
		t.Errorf("got %v, %v", back, err)
	}
	projection, err := schema.ProjectionOf[row](s)
	if err != nil || describe(projection) != "struct<town: string, COUNT: long, home: struct<zip: int>>" {
		t.Errorf("got %v, %v", projection, err)
	}
	var ids []int
	for _, f := range schema.MustOf[row]().Fields() {
		ids = append(ids, f.ID)
	}
	if fmt.Sprint(ids) != "[3 1 2]" {
		t.Errorf("Of gave IDs %v", ids)
	}
}

func TestAFieldNeedsAColumnUnlessColumnsWereSelected(t *testing.T) {
	type row struct{ A, B int64 }
	s := tableSchema(t, "a long")
	_, writing := schema.NewEncoder[row](s)
	_, reading := schema.ProjectionOf[row](s)
	if !errors.Is(writing, schema.ErrNoColumn) || !errors.Is(reading, schema.ErrNoColumn) {
		t.Errorf("got %v and %v", writing, reading)
	}
	b, _ := encode(s, struct{ A int }{7})
	d, err := schema.NewDecoder[row](s)
	if err != nil {
		t.Fatal(err)
	}
	used := []row{{1, 1}, {2, 2}}
	if got, err := d.Decode(used[:1], b); err != nil || fmt.Sprint(got) != "[{1 1} {7 0}]" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTimesKeepTheirClockInColumnsWithoutAZone(t *testing.T) {
	at := time.Date(2026, 7, 25, 0, 30, 0, 1999, time.FixedZone("", 2*3600))
	for to, want := range map[string]string{
		"date": "2026-07-25", "timestamp": "2026-07-25T00:30:00.000001", "timestamptz": "2026-07-24T22:30:00.000001+00:00",
	} {
		s := tableSchema(t, "v "+to)
		if b, err := encode(s, one[time.Time]{at}); err != nil || randrows.Lines(s, b)[0] != want {
			t.Errorf("%s: got %v, %v", to, b, err)
		}
	}
}

func writeError[V any](t *testing.T, to string, values ...V) error {
	rows := make([]one[V], 300, 300+len(values))
	for i := range rows {
		rows[i].V = values[0]
	}
	for _, v := range values[1:] {
		rows = append(rows, one[V]{v})
	}
	_, err := encode(tableSchema(t, to), rows...)
	return err
}

func readError[Into, V any](t *testing.T, to string, good, bad V) error {
	s := tableSchema(t, to)
	b, err := encode(s, one[V]{good}, one[V]{bad})
	if err != nil {
		t.Fatal(err)
	}
	_, err = decode[one[Into]](s, b)
	return err
}

func ofError[T any]() error {
	_, err := schema.Of[T]()
	return err
}

func TestWhatDoesNotFitNamesItsColumnAndRow(t *testing.T) {
	type tree struct{ Children []tree }
	type nested []nested
	farOff := time.Date(300000, 1, 1, 0, 0, 0, 0, time.UTC)
	_, nilRow := encode(tableSchema(t, "v int"), &one[int]{1}, nil)
	twice := jsonArray(t, arrow.MapOf(str, i32), `[[{"key": "a", "value": 1}, {"key": "a", "value": 2}]]`)
	twiceBatch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{arrowField("v", twice.DataType())}, nil), []arrow.Array{twice}, 1)
	defer twiceBatch.Release()
	_, keyTwice := decode[one[map[string]int]](tableSchema(t, "v map<string, int>"), twiceBatch)
	for want, err := range map[string]error{
		`column "v", row 301: 3000000000 does not fit int`:    writeError(t, "v int", 0, 3_000_000_000),
		`row 301: "\xff" does not fit string`:                 writeError(t, "v string", "", "\xff"),
		`row 301: "100.0" does not fit decimal(4,2)`:          writeError(t, "v decimal(4,2)", schema.Decimal{}, schema.NewDecimal(1000, 1)),
		`row 301: 0x01 does not fit fixed[2]`:                 writeError(t, "v fixed(2)", []byte{1, 2}, []byte{1}),
		`row 301: it is null, but the column is required`:     writeError(t, "v int not null", new(1), nil),
		`column "v.element", row 301: 300000-01-01T00:00:00Z`: writeError(t, "v list<timestamptz>", []time.Time{{}, {}}, []time.Time{{}, farOff}),
		`column "v.value", row 301: it is null`:               writeError(t, "v map<int, int not null>", map[int]*int{1: new(1)}, map[int]*int{1: nil}),
		`row 301: 24h0m0s does not fit time`:                  writeError(t, "v time", 0, 24*time.Hour),
		`column "w" is required`:                              writeError(t, "v int, w int not null", 1),
		`column "v" is date, which does not go with Go type`:  writeError(t, "v date", 1),
		`row 2: the whole row is a nil pointer`:               nilRow,

		`column "v", row 2: it is null, which its Go field cannot hold; make the field a pointer`: readError[int](t, "v int", new(1), nil),
		`column "v.element", row 2: it is null, which`:                                            readError[[]int](t, "v list<int>", []*int{new(1), new(2)}, []*int{nil}),
		`row 2: 128 does not fit Go type int8`:                                                    readError[int8](t, "v int", 127, 128),
		`row 2: -1 does not fit Go type uint64`:                                                   readError[uint64](t, "v long", 0, -1),
		`row 2: -1 does not fit Go type uint`:                                                     readError[uint](t, "v decimal(5,0)", 0, -1),
		`row 2: 0.1 does not fit float`:                                                           readError[float32](t, "v double", 0.5, 0.1),
		`row 2: a list of 1 does not fit Go type [2]int`:                                          readError[[2]int](t, "v list<int>", []int{1, 2}, []int{1}),
		`row 2: ParseAddr("x")`:                                                                   readError[netip.Addr](t, "v string", "::1", "x"),
		`row 1: it has a key twice`:                                                               keyTwice,

		`tree contains itself`:          ofError[tree](),
		`nested contains itself`:        ofError[one[nested]](),
		`must be a struct`:              ofError[int](),
		`no column can hold Go type`:    ofError[one[any]](),
		`hold Go type *int`:             ofError[one[**int]](),
		`needs its precision and scale`: ofError[one[schema.Decimal]](),
		`key cannot be null`:            ofError[one[map[*int]int]](),
		`embeds the pointer`:            ofError[struct{ *point }](),
		`"x" appears twice`: ofError[struct {
			point
			X int
		}](),
		`"omitempty" is not an option`: ofError[struct {
			A int `iceberg:"a,omitempty"`
		}](),
		`column "a" is date, which does not go with Go type bool`: ofError[struct {
			A bool `iceberg:",date"`
		}](),
		`share field ID 1`: ofError[struct {
			A, B int `iceberg:",id=1"`
		}](),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}

func TestDecimalTextIsExact(t *testing.T) {
	for text, want := range map[string]string{"19.90": "19.90", "-1.5e3": "-1500", "1e-3": "0.001", strings.Repeat("9", 38): strings.Repeat("9", 38)} {
		if d, err := schema.ParseDecimal(text); err != nil || d.String() != want {
			t.Errorf("%s: got %v, %v", text, d, err)
		}
	}
	for _, text := range []string{"", "1e", "x", strings.Repeat("9", 39), "1e-39"} {
		if d, err := schema.ParseDecimal(text); err == nil {
			t.Errorf("%q was read as %v", text, d)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		d := schema.NewDecimal(rapid.Int64().Draw(t, "unscaled"), rapid.IntRange(0, 38).Draw(t, "scale"))
		if back, err := schema.ParseDecimal(d.String()); err != nil || back != d {
			t.Fatalf("%v came back as %v, %v", d, back, err)
		}
	})
}

func TestFlatStructsAllocateByColumnNotByRow(t *testing.T) {
	s, rows := tableSchema(t, orders.DDL), orders.Rows(20000, 1)
	e, _ := schema.NewEncoder[orders.Order](s)
	d, _ := schema.NewDecoder[orders.Order](s)
	back := make([]orders.Order, len(rows))
	allocations := testing.AllocsPerRun(1, func() {
		b, err := e.Encode(rows)
		if err == nil {
			back, err = d.Decode(back[:0], b)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 1000 || back[len(rows)-1] != rows[len(rows)-1] {
		t.Errorf("%v allocations; the last row is %v", allocations, back[len(rows)-1])
	}
}

func BenchmarkStructs(b *testing.B) {
	s, rows := tableSchema(b, orders.DDL), orders.Rows(1<<16, 1)
	e, _ := schema.NewEncoder[orders.Order](s)
	d, _ := schema.NewDecoder[orders.Order](s)
	batch, _ := e.Encode(rows)
	back := make([]orders.Order, len(rows))
	for name, run := range map[string]func() error{
		"encode":  func() error { _, err := e.Encode(rows); return err },
		"decode":  func() error { _, err := d.Decode(back[:0], batch); return err },
		"conform": func() error { _, err := schema.Conform(batch, s, nil); return err },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := run(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(rows)), "ns/row")
		})
	}
}
