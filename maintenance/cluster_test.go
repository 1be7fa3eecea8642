package maintenance_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// zorderRows has columns that are unlike in type, range and skew, and do not depend
// on each other.
func zorderRows(from, to int) (rows []string) {
	random := rand.New(rand.NewPCG(uint64(from), 0))
	for id := from; id < to; id++ {
		at := time.Date(2026, 7, 1, 0, 0, random.IntN(3600), 0, time.UTC).Format(time.DateTime)
		price := strconv.FormatFloat(-math.Exp(20*random.Float64()), 'g', -1, 64)
		if id%50 == 0 {
			price = "NULL"
		}
		rows = append(rows, fmt.Sprintf("%d|%d|%d|%s|customer-%05d|%s", id, id%2, random.IntN(16), price, random.IntN(10_000), at))
	}
	return rows
}

func TestAZOrderPrunesByEachColumn(t *testing.T) {
	filters := map[string]string{
		"small": "small = 5", "price": "price between -200 and -100", "name": "name between 'customer-03000' and 'customer-03300'",
		"at": "at between '2026-07-01 00:40:00' and '2026-07-01 00:42:00'",
	}
	for _, columns := range [][]string{{"small", "price"}, {"name", "at"}, {"at", "price", "name"}} {
		t.Run(fmt.Sprint(columns), func(t *testing.T) {
			// The budget makes the sort spill, and the table's own order must give way.
			tb := tabletest.NewLake(t).Create("db.t", "id long, half int, small int, price double, name string, at timestamp",
				table.PartitionBy("half"), table.SortBy("id"), table.MemoryBudget(2<<20), table.FormatVersion(3),
				table.Properties(map[string]string{metadata.TargetFileSize.Key: "8000"}))
			tb.Add(zorderRows(0, 15_000)...)
			tb.Add(zorderRows(15_000, 30_000)...)
			shareRead := func(where string) float64 {
				files := func(opts ...table.ScanOption) float64 {
					return float64(len(tabletest.Must(tb.Scan(opts...).Plan(t.Context()))(t).Tasks))
				}
				return files(table.Where(where)) / files()
			}
			for _, column := range columns {
				if share := shareRead(filters[column]); share < 0.9 {
					t.Fatalf("%s reads only %.2f of the files to begin with", filters[column], share)
				}
			}
			withLineage := table.Select("id", "half", "small", "price", "name", "at", "_row_id")
			rows := tb.Rows(withLineage)

			o := maintenance.CompactOptions{ZOrder: columns}
			tabletest.Must(tabletest.Must(maintenance.PlanCompaction(t.Context(), tb.Table, o))(t).Run(t.Context()))(t)
			tb.Expect(withLineage, rows...)
			most := map[int]float64{2: 0.4, 3: 0.6}[len(columns)]
			for _, column := range columns {
				share := shareRead(filters[column])
				if t.Logf("%s reads %.2f of the files", filters[column], share); share > most {
					t.Errorf("want at most %.2f", most)
				}
			}
			if again := tabletest.Must(maintenance.PlanCompaction(t.Context(), tb.Table, o))(t); !again.Empty() {
				t.Errorf("a second run would rewrite %d files", again.Files)
			}
		})
	}
}

func TestAZOrderNeedsColumnsThatHaveAnOrder(t *testing.T) {
	tb := tabletest.NewLake(t).Create("db.t", "id long, tags list<string>")
	for column, want := range map[string]string{"id": "twice", "tags": `"tags"`, "nothing": `"nothing"`} {
		_, err := maintenance.PlanCompaction(t.Context(), tb.Table, maintenance.CompactOptions{ZOrder: []string{"id", column}})
		tabletest.WantError(t, err, want)
	}
}
