package interop

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/table"
)

func TestAggregatesOfFlightsEqualDuckDBs(t *testing.T) {
	t.Parallel()
	flights := must(filepath.Abs(testenv.SharedData(t, "real/flights-3m.parquet")))(t)
	dir, lake := workspace(t)
	lakectl(t, dir, "append", "air.flights", flights, "--create", "--partition", "month(date)")
	lakectl(t, dir, "append", "air.instants", flights, "--create", "--schema",
		"date timestamptz, delay decimal(9,2), distance double, origin string, destination string")
	const (
		all     = "count(*), count(delay), sum(delay), min(delay), max(distance), min(origin), max(date)"
		instant = "(date at time zone 'UTC')"
	)
	for _, c := range []struct {
		table, zone, aggregates, groups, sqlGroups string
		budget                                     int64
	}{
		{table: "flights", aggregates: all + ", avg(delay), count(distinct origin), count(distinct date)"},
		{table: "flights", aggregates: all + ", count(distinct destination)", groups: "origin", sqlGroups: "origin"},
		{table: "flights", aggregates: all, groups: "origin, destination", sqlGroups: "origin, destination"},
		{table: "flights", aggregates: all, groups: "day(date)", sqlGroups: "date::date", zone: "Asia/Tokyo"},
		{table: "flights", aggregates: all, groups: "year(date), month(date), hour(date)", sqlGroups: "year(date), strftime(date, '%Y-%m'), date_trunc('hour', date)"},
		{table: "flights", aggregates: "count(distinct date)", budget: 8 << 20},
		{table: "flights", aggregates: "sum(delay)", groups: "day(date), origin", sqlGroups: "date::date, origin", budget: 8 << 20},
		{table: "instants", aggregates: "count(*), sum(distance)", groups: "day(date)", sqlGroups: instant + "::date", zone: "America/New_York"},
		{table: "instants", aggregates: "count(*)", groups: "hour(date)", sqlGroups: "date_trunc('hour', " + instant + ") at time zone 'UTC'", zone: "Asia/Kolkata"},
	} {
		t.Run(c.table+" "+c.groups+" "+c.zone, func(t *testing.T) {
			zone := must(time.LoadLocation(c.zone))(t)
			opts, columns := []table.ScanOption{table.Aggregate(c.aggregates)}, c.aggregates
			if c.groups != "" {
				opts, columns = append(opts, table.GroupBy(c.groups)), c.sqlGroups+", "+columns
			}
			if c.table == "instants" {
				columns += " from (select * replace (distance::double as distance) from source)"
			} else {
				columns += " from source"
			}
			var got, want []row
			python.call(t, "duckdb.sql", args{"path": flights, "zone": zone.String(), "sql": "select " + columns + " group by all order by all"}, &want)

			handle := must(table.Open(t.Context(), connect(t, lake).catalog, "air."+c.table, table.Timezone(zone), table.MemoryBudget(c.budget)))(t)
			for batch, err := range handle.Scan(opts...).Batches(t.Context()) {
				check(t, err)
				var names []string
				for _, f := range batch.Schema().Fields() {
					names = append(names, f.Name)
				}
				got = append(got, rowsOf(batch, names)...)
			}
			if len(want) == 0 || len(got) != len(want) {
				t.Fatalf("%d rows, and DuckDB has %d", len(got), len(want))
			}
			for i := range want {
				if !slices.Equal(got[i], want[i]) {
					t.Fatalf("row %d is %v, and DuckDB's is %v", i, got[i], want[i])
				}
			}
		})
	}
}
