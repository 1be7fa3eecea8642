//go:build engines

package interop

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/interop/peer"
	"github.com/lakekit/lakekit/table"
)

// One Flink job follows a table to which lakekit appends, and upserts its rows into another, which lakekit maintains.
func TestFlinkThroughTheServer(t *testing.T) {
	onBothSites(t, func(t *testing.T, s site) {
		flink := remote{"flink", ownHost(t, "flink_engine.py", peer.Flink)}
		run := func(op, query string) (rows []row) {
			t.Helper()
			flink.host.call(t, op, args{"query": query}, &rows)
			return rows
		}
		d := primitives.without(`time$|uuid|fixed`)
		source := s.source(t, d)

		settings := []string{"'type' = 'iceberg'", "'catalog-type' = 'rest'", "'cache-enabled' = 'false'", "'uri' = '" + s.lake.URI + "'"}
		for key, value := range s.settings() {
			settings = append(settings, fmt.Sprintf("'%s' = '%s'", key, value))
		}
		run("flink.sql", "create catalog lake with ("+strings.Join(settings, ", ")+")")
		run("flink.sql", "create database lake.sales")
		run("flink.sql", `create table lake.sales.latest (primary key (id) not enforced)
			with ('format-version' = '2', 'write.upsert.enabled' = 'true') like lake.shop.source (excluding options)`)
		l := s.ledger(t, "sales.latest", d, 0)
		run("flink.start", `insert into lake.sales.latest select * from lake.shop.source
			/*+ options('streaming' = 'true', 'monitor-interval' = '1s', 'starting-strategy' = 'TABLE_SCAN_THEN_INCREMENTAL') */`)

		arrive := func() {
			t.Helper()
			q := query{Columns: l.data.columns()}
			want := sortedLines(q.Columns, slices.Collect(maps.Values(l.want)))
			await(t, "Flink's commit of the expected rows", func() bool {
				flink.host.call(t, "flink.check", args{}, nil)
				return slices.Equal(want, sortedLines(q.Columns, l.ours.read(t, l.tableRef, q).Rows))
			})
			l.checkServed()
		}
		send := func(batches ...arrow.RecordBatch) {
			t.Helper()
			must(source.table().Append(t.Context(), table.Batches(func(yield func(arrow.RecordBatch, error) bool) {
				for _, batch := range batches {
					if l.put(batch); !yield(batch, nil) {
						return
					}
				}
			})))(t)
			arrive()
		}
		l.put(l.data.batch(t, 0, ledgerRows))
		arrive()
		send(l.shifted(50, 70))
		send(l.shifted(0, 20), l.data.batch(t, 10, 15)) // a key that comes twice in one checkpoint is deleted by position
		l.checkDeletes("equality", "position")

		l.compact()
		l.delete(28, 35)
		send(l.shifted(25, 30))
		flink.host.call(t, "flink.stop", args{}, nil)
		l.checkServed()
		checkAsText(l, flink, l.want, "cast(`%s` as string)", func(columns string) []row {
			return run("flink.sql", "select "+columns+" from lake.sales.latest")
		})
	})
}
