package maintenance_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/table"
)

var compactionSeeds = flag.Int("compaction-seeds", 4, "how many random histories to compact")

// A compactionRival makes random commits.
type compactionRival struct {
	tabletest.Table
	*rand.Rand
	ids int
}

func (r *compactionRival) act() {
	t, ctx := r.T, r.T.Context()
	head, tasks := compactedHead(r.Table)
	switch id, choice := r.IntN(r.ids+1), r.IntN(12); {
	case choice < 4 || len(tasks) == 0:
		r.ids += 3
		r.Add(fmt.Sprint(r.ids-3, "|", r.IntN(3)), fmt.Sprint(r.ids-2, "|", r.IntN(3)), fmt.Sprint(r.ids-1, "|NULL"))
	case choice < 6:
		tabletest.Must(r.Delete(ctx, table.Where("id = ?", id)))(t)
	case choice < 9:
		compactionDeleteKeys(r.Table, compactionScope(tasks[r.IntN(len(tasks))]), fmt.Sprint(id, "|0"), fmt.Sprint(r.IntN(r.ids), "|0"))
	case choice == 9:
		tabletest.Must(r.Alter(ctx, table.SetPartitioning([]string{"", "n", "bucket(2, id)"}[r.IntN(3)])))(t)
	case choice == 10 && head.ParentID != nil:
		tabletest.Must(r.Rollback(ctx, table.AtSnapshot(*head.ParentID)))(t)
	default:
		compactFully(r.Table, maintenance.CompactOptions{Where: table.Where("id >= ?", id)})
	}
}

func TestNoCompactionChangesARow(t *testing.T) {
	for seed := range *compactionSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			l, columns := tabletest.NewLake(t), table.Select("id", "n")
			if seed%2 == 1 {
				columns = table.Select("id", "n", "_row_id", "_last_updated_sequence_number")
			}
			r := compactionRival{Table: l.Create("a.t", "id long, n int", table.FormatVersion(2+seed%2)), Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
			for range 5 {
				for range 4 {
					r.act()
				}
				o := maintenance.CompactOptions{GroupBytes: int64(r.IntN(2)) * 1500, Force: r.IntN(5) == 0}
				if r.IntN(2) == 0 {
					o.Where = table.Where("n = ?", r.IntN(3))
				}
				want := r.Rows(columns)
				rival := sync.OnceFunc(func() {
					r.act()
					r.act()
					want = r.Rows(columns)
				})
				tabletest.Must(compactWatched(t.Context(), t, l, o, func(table.Progress) { rival() }))(t)
				r.Expect(columns, want...)
			}
			compactFully(r.Table, maintenance.CompactOptions{})
			if _, tasks := compactedHead(r.Table); slices.ContainsFunc(tasks, func(task snapshot.Task) bool { return len(task.Deletes) > 0 }) {
				t.Errorf("deletes are left: %+v", tasks)
			}
		})
	}
}
