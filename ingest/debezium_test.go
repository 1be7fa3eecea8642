package ingest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/table"
)

// replica is a table with the key id, which takes inputs as numbered batches.
type replica struct {
	*table.Table
	t       *testing.T
	how     table.Merge
	options ingest.Options
	batches int64
}

func newReplica(t *testing.T, columns string, format ingest.Format) *replica {
	t.Helper()
	made, err := table.Create(t.Context(), tabletest.NewLake(t), "a.b", mustParse(t, "id int not null, "+columns), table.Key("id"))
	if err != nil {
		t.Fatal(err)
	}
	return &replica{Table: made, t: t, options: ingest.Options{Format: format}}
}

func (r *replica) try(lines ...string) error {
	in := ingest.New([]string{writeFile(r.t, "input", strings.Join(lines, "\n"))}, r.options)
	_, err := r.Upsert(r.t.Context(), in.Rows, r.how, table.Batch("test", r.batches, ""))
	if err == nil {
		r.batches++
	}
	return err
}

func (r *replica) apply(lines ...string) {
	r.t.Helper()
	if err := r.try(lines...); err != nil {
		r.t.Fatal(err)
	}
}

// want takes the rows as lines of CSV, in order.
func (r *replica) want(rows ...string) {
	r.t.Helper()
	entry, err := r.Entry(r.t.Context())
	if err != nil {
		r.t.Fatal(err)
	}
	var b strings.Builder
	if err := output.Rows(r.t.Context(), output.Printer{Out: &b, Format: output.CSV}, entry.Metadata.Schema(), r.Scan().Batches(r.t.Context())); err != nil {
		r.t.Fatal(err)
	}
	got := strings.Split(strings.TrimSpace(b.String()), "\n")[1:]
	if slices.Sort(got); !slices.Equal(got, rows) {
		r.t.Errorf("got  %q\nwant %q", got, rows)
	}
}

func TestAbsentIsNotNull(t *testing.T) {
	r := newReplica(t, "a string not null, b string, s struct<x: int, y: int>", ingest.JSON)
	const full = `{"id":%d,"a":"a","b":"b","s":{"x":1,"y":2}}`
	r.apply(fmt.Sprintf(full, 1), fmt.Sprintf(full, 2), fmt.Sprintf(full, 3))
	r.apply(`{"id":1,"b":null}`, `{"id":2,"a":"A","s":{"y":null}}`, `{"id":3,"s":null}`)
	r.want(`1,a,,"{""x"":1,""y"":2}"`, `2,A,b,"{""x"":1,""y"":null}"`, `3,a,b,`)
	wantError(t, r.try(`{"id":4,"b":"b"}`), `"a"`)

	r.options.Format = ingest.CSV
	r.apply("b,id", "B,1", ",3")
	r.want(`1,a,B,"{""x"":1,""y"":2}"`, `2,A,b,"{""x"":1,""y"":null}"`, `3,a,,`)
}

func TestEventsInEveryWrapping(t *testing.T) {
	r := newReplica(t, "v string", ingest.Debezium)
	r.apply(
		`{"op":"r","after":{"id":1,"v":"bare"}}`,
		`{"payload":{"before":null,"after":{"id":2,"v":"wrapped"},"op":"c"}}`,
		`{"schema":null,"payload":{"after":{"id":3,"v":"gone"},"op":"c"}}`,
		`{"op":"d","before":{"id":3,"v":null},"after":null}`,
		`null`, ``, `{"schema":null,"payload":null}`, `{"op":"m","message":{}}`,
		described(`"type":"string"`, `"old"`), `null`,
	)
	r.want("1,old", "2,wrapped")
	r.apply(`[null, {"op":"u","before":{"id":2,"v":"wrapped"},"after":{"id":7,"v":"__debezium_unavailable_value"}}, null]`)
	r.want("1,old", "7,wrapped")
}

// described returns an insert whose column v has a schema.
func described(field, value string) string {
	return `{"schema":{"type":"struct","fields":[{"type":"struct","field":"after","fields":[{"type":"int32","field":"id"},{"field":"v",` +
		field + `}]}]},"payload":{"op":"c","after":{"id":1,"v":` + value + `}}}`
}

func TestEncodings(t *testing.T) {
	const decimal = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`
	timed := func(name string) string { return `"type":"int64","name":"io.debezium.time.` + name + `"` }
	for _, c := range []struct {
		column, field, value string
		assume               ingest.Encoding
		want, refusal        string
	}{
		{column: "decimal(9,3)", field: decimal, value: `"MDk="`, want: "123.450"},
		{column: "decimal(9,2)", field: decimal, value: `"/w=="`, want: "-0.01"},
		{column: "decimal(9,2)", field: decimal, value: `"AIA="`, want: "1.28"},
		{column: "decimal(9,2)", field: decimal, value: `1.5`, want: "1.50"},
		{column: "decimal(9,1)", field: decimal, value: `"MDk="`, refusal: "digits after the point"},
		{column: "decimal(9,2)", field: `"type":"string"`, value: `"1234"`, want: "1234.00"},
		{column: "string", field: `"type":"struct","name":"io.debezium.data.VariableScaleDecimal"`, value: `{"scale":7,"value":"z8c="}`, want: "-0.0012345"},
		{column: "long", value: `{"scale":-1,"value":"MDk="}`, want: "123450"},
		{column: "decimal(9,2)", value: `"12.5"`, want: "12.50"},
		{column: "decimal(9,2)", value: `"1234"`, refusal: "decimal-string, or decimal-base64"},
		{column: "decimal(9,2)", value: `"1234"`, assume: ingest.DecimalString, want: "1234.00"},
		{column: "decimal(9,2)", value: `"MDk="`, assume: ingest.DecimalBase64, want: "123.45"},
		{column: "double", value: `"NAN"`, want: "NaN"},
		{column: "date", value: `-1`, want: "1969-12-31"},
		{column: "date", field: timed("IsoDate"), value: `"2017-09-15Z"`, want: "2017-09-15"},
		{column: "time", field: timed("Time"), value: `3600001`, want: "01:00:00.001"},
		{column: "time", field: timed("MicroTime"), value: `86400000000`, refusal: "no time of day"},
		{column: "timestamp", field: timed("Timestamp"), value: `-1`, assume: ingest.Micros, want: "1969-12-31T23:59:59.999"},
		{column: "timestamp", field: timed("MicroTimestamp"), value: `1529507596945104`, want: "2018-06-20T15:13:16.945104"},
		{column: "timestamp", field: timed("NanoTimestamp"), value: `1000`, want: "1970-01-01T00:00:00.000001"},
		{column: "timestamp", field: timed("NanoTimestamp"), value: `100`, refusal: "finer than a microsecond"},
		{column: "timestamptz", field: timed("ZonedTimestamp"), value: `"2018-06-20T15:13:16+02:00"`, want: "2018-06-20T13:13:16+00:00"},
		{column: "timestamp", value: `1529507596945`, refusal: "ms, us or ns"},
		{column: "timestamp", value: `1529507596945`, assume: ingest.Millis, want: "2018-06-20T15:13:16.945"},
		{column: "list<date>", field: `"type":"array","items":{` + timed("Date") + `}`, value: `[1]`, want: `"[""1970-01-02""]"`},
		{column: "binary", field: `"type":"bytes"`, value: `"AAAA"`, want: "000000"},
		{column: "binary", value: `"/w=="`, want: "ff"},
		{column: "binary", value: `"abcd"`, refusal: "bytes-base64 or bytes-hex"},
		{column: "binary", value: `"abcd"`, assume: ingest.BytesHex, want: "abcd"},
	} {
		t.Run(c.column+" "+c.value, func(t *testing.T) {
			t.Parallel()
			r, event := newReplica(t, "v "+c.column, ingest.Debezium), `{"op":"c","after":{"id":1,"v":`+c.value+`}}`
			if c.field != "" {
				event = described(c.field, c.value)
			}
			if c.assume != "" {
				r.options.Assume = ingest.Assumptions{{Column: "v", Encoding: c.assume}}
			}
			if c.refusal != "" {
				wantError(t, r.try(event), c.refusal)
				return
			}
			r.apply(event)
			r.want("1," + c.want)
		})
	}
}

func TestUnavailableValuesAreKept(t *testing.T) {
	r := newReplica(t, "n int, s string, b binary, ss list<string>, ns list<int>, m map<string, string>", ingest.Debezium)
	r.options.Unavailable = "?!"
	r.apply(`{"op":"c","after":{"id":1,"n":1,"s":"s","b":"/w==","ss":[],"ns":[5],"m":{}}}`)
	r.apply(`{"op":"u","after":{"id":1,"n":2,"s":"?!","b":"PyE=","ss":["?!"],"ns":[ 63, 33 ],"m":{"?!":"?!"}}}`)
	r.want("1,2,s,ff,[],[5],{}")
	wantError(t, r.try(`{"op":"u","before":{"id":1},"after":{"id":2,"s":"?!"}}`), `column "s": its value is unavailable`)
	wantError(t, r.try(`{"op":"c","after":{"id":2,"s":"?!"},"source":{"connector":"postgresql"}}`), "REPLICA IDENTITY FULL")
}

func TestEventsApplyInTheOrderOfTheirSource(t *testing.T) {
	for name, positions := range map[string][]string{
		"postgresql": {`"lsn":9,"sequence":"[null,\"9\"]"`, `"lsn":8,"sequence":"[\"10\",\"8\"]"`, `"lsn":300,"sequence":"[null,\"300\"]"`},
		"mysql":      {`"file":"bin.999999","pos":500,"row":0`, `"file":"bin.1000000","pos":4,"row":9`, `"file":"bin.1000000","pos":4,"row":10`},
		"sqlserver":  {`"commit_lsn":"27:09","change_lsn":"27:08"`, `"commit_lsn":"27:0a","change_lsn":"27:01","event_serial_no":1`, `"commit_lsn":"27:0a","change_lsn":"27:01","event_serial_no":"2"`},
		"oracle":     {`"scn":"98","commit_scn":"99"`, `"scn":"9","commit_scn":"100"`, `"scn":"10","commit_scn":"100"`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReplica(t, "v int", ingest.Debezium)
			event := func(id, v int) string {
				return fmt.Sprintf(`{"op":"u","after":{"id":%d,"v":%d},"source":{"connector":%q,%s}}`, id, v, name, positions[v])
			}
			r.apply(event(1, 1), event(1, 0), event(2, 2), event(2, 1), `{"op":"r","after":{"id":2,"v":-1}}`)
			r.want("1,1", "2,2")
		})
	}
}

func TestADeleteIsNotMadeOldByAFiller(t *testing.T) {
	r := newReplica(t, "version int not null", ingest.Debezium)
	r.how.LatestBy = "version"
	r.apply(`{"op":"c","after":{"id":0,"version":5}}`, `{"op":"c","after":{"id":2,"version":5}}`)
	r.apply(`{"op":"d","before":{"id":0,"version":0}}`, `{"op":"d","before":{"id":2,"version":4}}`)
	r.want("2,5")
}

func TestBadEventsAreRefused(t *testing.T) {
	r := newReplica(t, "v int", ingest.Debezium)
	const first = `{"op":"c","after":{"id":1},"source":{"table":"a","lsn":1}}`
	for event, refusal := range map[string]string{
		`{"op":"t","source":{"table":"a"}}`:                          "line 2: the event truncates",
		`{"op":"x"}`:                                                 "none of c, r, u and d",
		`{"id":1}`:                                                   "no change event",
		`{"op":"d","before":null}`:                                   `needs a row in "before"`,
		`{"op":"r","after":{"id":1,"w":1}}`:                          `no such column "w"`,
		`{"op":"r","after":{"id":1,"v":1,"v":2}}`:                    "twice",
		`{"op":"r","after":{"id":1},"schema":{"fields":[null]}}`:     "Kafka Connect",
		`{"op":"c","after":{"id":1}}`:                                "their order is unknown",
		`{"op":"c","after":{"id":1},"source":{"table":"b","lsn":2}}`: "more than one table",
		`{"op":"c","after":{"id":1`:                                  "not valid JSON",
	} {
		wantError(t, r.try(first, event), refusal)
	}
	r.want()
	wantError(t, newReplica(t, "_change string", ingest.Debezium).try(first), `needs the name "_change"`)
}
