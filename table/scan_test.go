package table_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

func TestSelectAndLimit(t *testing.T) {
	tb := newLake(t).create("a.t", "id int, name string, qty int")
	tb.Add("1|a|5", "2|b|6")
	tb.Add("3|c|7", "4|d|8")
	if got := tb.Rows(table.Select("name", "id"), table.Where("qty > 5"), table.Where("qty < 8")); !slices.Equal(got, []string{"b|2", "c|3"}) {
		t.Errorf("got %q", got)
	}
	for limit, want := range map[int64]int{0: 0, 1: 1, 2: 2, 3: 3, 9: 3} {
		if got := tb.Rows(table.Where("id != 2"), table.Limit(limit)); len(got) != want {
			t.Errorf("limit %d: got %q", limit, got)
		}
	}
	type row struct {
		ID   int
		Name string
	}
	if diff := cmp.Diff([]row{{Name: "d"}}, readAll[row](t, tb.Scan(table.Select("name"), table.Where("qty = 8")))); diff != "" {
		t.Error(diff)
	}
}

func TestBadScansNameTheFault(t *testing.T) {
	tb := newLake(t).create("a.t", "id int")
	tb.Add("1")
	for cause, opt := range map[string]table.ScanOption{
		"found the end":      table.Where("id >"),
		`column "di"`:        table.Select("di"),
		"negative":           table.Limit(-1),
		"in the future":      table.AsOf(time.Now().Add(time.Hour)),
		"earliest time":      table.At("1d12h ago"),
		"42 is not":          table.At("42"),
		"no branch, tag":     table.At("last tuesday"),
		"is not a duration":  table.At("2 weeks ago"),
		`"-1d" is not a dur`: table.At("-1d ago"),
	} {
		_, err := tb.Scan(opt).Count(t.Context())
		wantError(t, err, "table a.t", cause)
	}
}

func TestAScanKeepsItsSnapshot(t *testing.T) {
	tb := newLake(t).create("a.t", "id int")
	tb.Add("1")
	scan := tb.Scan()
	before := must(scan.Count(t.Context()))(t)
	tb.Add("2")
	if after := must(scan.Count(t.Context()))(t); before != 1 || after != 1 {
		t.Errorf("counted %d, then %d", before, after)
	}
	tb.Expect(everything, "1", "2")
}

func TestCountFromMetadataOpensNoDataFile(t *testing.T) {
	l := newLake(t)
	l.Damaged()
	tb := l.create("a.t", "at timestamptz, qty int", table.PartitionBy("day(at)"))
	tb.Add("2026-07-24 23:00|1", "2026-07-25 01:00|2", "2026-07-25 02:00|3")
	for _, file := range l.files(".parquet") {
		must(0, os.Remove(file))(t)
	}
	for where, want := range map[string]int64{"true": 3, "at >= '2026-07-25'": 2, "qty >= 2": 2, "qty is null": 0} {
		if got := must(tb.Scan(table.Where(where)).Count(t.Context()))(t); got != want {
			t.Errorf("%s: got %d, want %d", where, got, want)
		}
	}
	if _, err := tb.Scan(table.Where("qty = 2")).Count(t.Context()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a count that needs a missing file gave %v", err)
	}
}

func TestABrokenFileIsAnErrorNotAShortResult(t *testing.T) {
	l := newLake(t)
	l.Damaged()
	tb := l.create("a.t", "id long", table.Properties(map[string]string{"write.parquet.page-row-limit": "100"}))
	for file := range 3 {
		rows := make([]string, 5000)
		for i := range rows {
			rows[i] = strconv.Itoa(2 * (i*3 + file))
		}
		tb.Add(rows...)
	}
	// Bounds cannot rule out the first two files, which then yield nothing.
	tb.Expect(table.Where("id in (11, 16)"), "16")

	second := strings.TrimPrefix(must(tb.Scan().Plan(t.Context()))(t).Tasks[1].Path, "file://")
	data := must(os.ReadFile(second))(t)
	clear(data[len(data)/2:][:50])
	must(0, os.WriteFile(second, data, 0o600))(t)
	var last error
	for _, last = range l.reopen().open("a.t").Scan().Batches(t.Context()) {
		continue
	}
	wantError(t, last, second)
}

func TestTimeTravel(t *testing.T) {
	tb := newLake(t).create("a.t", "id int", table.Properties(map[string]string{"lakekit.timezone": "Asia/Tokyo"}))
	first := tb.Add("1")
	time.Sleep(5 * time.Millisecond)
	between := time.Now()
	time.Sleep(5 * time.Millisecond)
	must(tb.Append(t.Context(), textRows("2"), table.Label("operation", "reload")))(t)

	tb.Expect(table.AtSnapshot(first.SnapshotID), "1")
	tb.Expect(table.At(fmt.Sprint(first.SnapshotID)), "1")
	tb.Expect(table.AsOf(between), "1")
	tb.Expect(table.At(between.Format(time.RFC3339Nano)), "1")
	tb.Expect(table.At(between.UTC().Add(9*time.Hour).Format("2006-01-02 15:04:05.000")), "1")
	tb.Expect(table.At("0s ago"), "1", "2")
	tb.Expect(table.At("main"), "1", "2")
	if _, err := tb.Scan(table.AsOf(between.Add(-time.Hour))).Count(t.Context()); !errors.Is(err, metadata.ErrNoSnapshot) {
		t.Errorf("before the first snapshot: got %v", err)
	}

	events := must(tb.History(t.Context()))(t)
	if e := events[0]; len(events) != 2 || e.Operation != "append" || e.Labels["operation"] != "reload" || e.TotalRows != 2 || e.ParentID != first.SnapshotID {
		t.Errorf("got history %+v", events)
	}
	tb.Expect(table.AsOf(events[1].Time), "1")
}

func TestTimezoneShiftsOnlyTimestamptz(t *testing.T) {
	l := newLake(t)
	tb := l.create("a.t", "instant timestamptz, wall timestamp", table.Properties(map[string]string{"lakekit.timezone": "Asia/Tokyo"}))
	tb.Add("2026-07-25 09:00|2026-07-25 09:00")
	const row = "2026-07-25T00:00:00+00:00|2026-07-25T09:00:00"
	tb.Expect(table.Where("instant = '2026-07-25 09:00' and wall = '2026-07-25 09:00'"), row)
	l.open("a.t", table.Timezone(time.UTC)).Expect(table.Where("instant = '2026-07-25' and wall = '2026-07-25 09:00'"), row)
}

func TestAMetadataFileOpensReadOnly(t *testing.T) {
	live := newLake(t).create("a.t", "id int")
	live.Add("1")
	frozen := onHandle(t, must(table.OpenFile(t.Context(), live.entry().Location))(t))
	live.Add("2")
	frozen.Expect(everything, "1")
	if _, err := frozen.Append(t.Context(), textRows("3")); !errors.Is(err, table.ErrReadOnly) {
		t.Errorf("got %v, want ErrReadOnly", err)
	}
	if _, err := frozen.Scan(table.Select("nope")).Schema(t.Context()); !errors.Is(err, schema.ErrNoColumn) {
		t.Errorf("got %v, want ErrNoColumn", err)
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{"90s": 90 * time.Second, "5d": 120 * time.Hour, "1d 12h": 36 * time.Hour, "0.5d": 12 * time.Hour} {
		if got, err := table.ParseDuration(text); err != nil || got != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "5", "d", "-1h", "1h1d", "99999999d"} {
		if got, err := table.ParseDuration(text); err == nil {
			t.Errorf("%q: got %v, want an error", text, got)
		}
	}
}
