package table_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/deletetest"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/table"
)

var changeSeeds = flag.Int("change-seeds", 2, "how many histories to compare changes over, in each mode and version")

// A story changes a table at random. Its values are few, so that rows repeat.
type story struct {
	*rand.Rand
	tbl
	lake      lake
	snapshots []int64
}

func (s *story) someRows(part int) []string {
	rows := make([]string, 1+s.IntN(40))
	for i := range rows {
		p := part
		if part < 0 {
			p = s.IntN(3)
		}
		rows[i] = fmt.Sprintf("%d|%d|%s|%d|%d", s.IntN(20), p, []string{"a", "b", "NULL"}[s.IntN(3)], s.IntN(2), s.IntN(2))
	}
	return rows
}

func (s *story) step() {
	ctx, t, some := s.T.Context(), s.T, table.Where("id >= ? and id < ?", s.IntN(12), 8+s.IntN(12))
	switch n := s.IntN(12); {
	case n < 3 || len(s.snapshots) == 0:
		s.Add(s.someRows(-1)...)
	case n < 5:
		must(s.Delete(ctx, some))(t)
	case n == 5:
		must(s.Update(ctx, table.Set{"part": s.IntN(3)}, some))(t)
	case n == 6:
		must(s.Overwrite(ctx, textRows(s.someRows(1)...), table.Where("part = 1")))(t)
	case n == 7:
		s.lake.compactBranch(s.tbl, metadata.Main)
	case n == 8:
		key := must(schema.Select(s.entry().Metadata.Schema(), "id"))(t)
		for b, err := range textRows(fmt.Sprint(s.IntN(20)), fmt.Sprint(s.IntN(20)))(ctx, key, nil) {
			file := must(deletetest.Equality(ctx, s.entry(), deletetest.Scope{}, key, must(b, err)(t), key.Field(0).ID))(t)
			must(0, deletetest.Commit(ctx, s.lake, s.entry(), file))(t)
		}
	case n == 9:
		s.lake.elsewhere(s.tbl, moveMain(table.Commit{SnapshotID: s.pick()}))
	default:
		s.alter()
	}
	s.snapshots = append(s.snapshots, s.entry().Metadata.Refs[metadata.Main].SnapshotID)
}

func (s *story) alter() {
	columns := s.entry().Metadata.Schema()
	last, fresh := columns.Field(columns.NumFields()-1).Name, fmt.Sprint("c", len(s.snapshots))
	choices := []table.Alteration{
		table.SetPartitioning("part"), table.SetPartitioning("bucket(2, id)"), table.WidenColumn("id", schema.Long),
		table.RenameColumn(last, fresh), table.AddColumn(fresh, schema.Int),
	}
	if columns.NumFields() > 3 {
		choices[4] = table.DropColumn(last)
	}
	must(s.Alter(s.T.Context(), choices[s.IntN(len(choices))]))(s.T)
}

func (s *story) pick() int64 { return s.snapshots[s.IntN(len(s.snapshots))] }

// state counts the rows of a snapshot in some columns of any schema, by a plain scan.
func (s *story) state(id int64, columns *schema.Schema, where string) map[string]int {
	e, ctx, counts := s.entry(), s.T.Context(), map[string]int{}
	bound := must(filter.Bind(must(filter.Parse(where))(s.T), columns, nil))(s.T)
	plan := must(snapshot.PlanScan(ctx, e.Files, e.Metadata, must(e.Metadata.Snapshot(id))(s.T), bound))(s.T)
	for b, err := range rowio.Read(ctx, e.Files, e.Metadata, plan.Tasks, rowio.ReadOptions{Schema: columns, Filter: bound}) {
		for _, line := range randrows.Lines(columns, must(b, err)(s.T)) {
			counts[line]++
		}
	}
	return counts
}

// applyChanges applies changes in order to counted rows, and fails on any that is not needed.
func applyChanges(t tabletest.Failer, counts map[string]int, changes []change) {
	t.Helper()
	deleted, inserting := map[string]bool{}, false
	for _, c := range changes {
		switch {
		case c.Deleted && (inserting || counts[c.Row] == 0), !c.Deleted && deleted[c.Row]:
			t.Fatal("this change is out of order, or not needed: ", c)
		case c.Deleted:
			counts[c.Row], deleted[c.Row] = counts[c.Row]-1, true
		default:
			counts[c.Row], inserting = counts[c.Row]+1, true
		}
	}
	maps.DeleteFunc(counts, func(_ string, n int) bool { return n == 0 })
}

func TestChangesLeadFromAnyStateToAnyOther(t *testing.T) {
	for _, version := range []int{2, 3} {
		for _, mode := range []metadata.RowMode{metadata.CopyOnWrite, metadata.MergeOnRead} {
			for seed := range *changeSeeds {
				t.Run(fmt.Sprintf("v%d %s seed %d", version, mode, seed), func(t *testing.T) {
					l := newLake(t, inMemory())
					s := &story{Rand: rand.New(rand.NewPCG(uint64(seed), uint64(version*len(mode))+uint64(mode[0]))), lake: l}
					s.tbl = l.create("a.t", "id int, part int, v string", table.FormatVersion(version), rowsGoBy(mode))
					for range 25 {
						s.step()
					}
					for range 25 {
						s.compare(s.pick(), s.pick())
					}
				})
			}
		}
	}
}

func (s *story) compare(from, to int64) {
	where := []string{"true", "true", "id < 9", "part = 1"}[s.IntN(4)]
	opts := []table.ScanOption{table.Where(where)}
	if s.IntN(3) == 0 {
		opts = append(opts, table.Select("part", "id"))
	}
	reader := s.lake.open("a.t", table.MemoryBudget([]int64{1 << 10, 0}[s.IntN(2)]))
	columns, changes := changeLines(s.T.Context(), s.T, reader.Changes(table.AtSnapshot(from), table.AtSnapshot(to), opts...))
	counts := s.state(from, columns, where)
	if applyChanges(s.T, counts, changes); !maps.Equal(counts, s.state(to, columns, where)) {
		s.T.Fatalf("from step %d to %d where %s: %v do not give the later state", slices.Index(s.snapshots, from), slices.Index(s.snapshots, to), where, changes)
	}
}

func TestChangesCompareRowsOfEveryType(t *testing.T) {
	l, tables := newLake(t, inMemory()), 0
	rapid.Check(t, func(r *rapid.T) {
		ctx, s := t.Context(), randrows.Schema().Draw(r, "schema")
		tables++
		tb := must(table.Create(ctx, l, fmt.Sprint("a.t", tables), s, table.FormatVersion(3)))(r)
		s = must(tb.Entry(ctx))(r).Metadata.Schema()
		kept, old, fresh := randrows.Batch(s, 8).Draw(r, "kept"), randrows.Batch(s, 8).Draw(r, "old"), randrows.Batch(s, 8).Draw(r, "new")
		fill := func(batches ...arrow.RecordBatch) map[string]int {
			must(tb.Overwrite(ctx, table.Batches(func(yield func(arrow.RecordBatch, error) bool) {
				_ = yield(batches[0], nil) && yield(batches[1], nil)
			}), table.AllRows(), table.AllowEmpty()))(r)
			counts := map[string]int{}
			for _, line := range randrows.Lines(s, batches...) {
				counts[line]++
			}
			return counts
		}
		counts, from := fill(kept, old), table.Point{}
		if head := must(tb.Scan().Snapshot(ctx))(r); head != nil {
			from = table.AtSnapshot(head.ID)
		}
		want := fill(fresh, kept)
		_, changes := changeLines(ctx, r, tb.Changes(from, table.Point{}))
		if applyChanges(r, counts, changes); !maps.Equal(counts, want) {
			r.Fatalf("got\n%s", strings.Join(slices.Sorted(maps.Keys(counts)), "\n"))
		}
	})
}
