package table_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/deletetest"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/table"
)

// A markedRow holds the columns that are not null, by their full names.
type markedRow map[string]int

func (r markedRow) json() string {
	var cells []string
	for name, v := range r {
		switch name {
		case "tag":
			cells = append(cells, fmt.Sprintf(`"tag": "%s"`, strings.Repeat("t", 6*v))) // empty, short and cut in bounds
		case "box":
			cells = append(cells, fmt.Sprintf(`"box": {"n": %s}`, r.text("box.n", "null")))
		case "box.n":
		default:
			cells = append(cells, fmt.Sprintf(`"%s": %d`, name, v))
		}
	}
	return "{" + strings.Join(cells, ",") + "}"
}

func (r markedRow) text(column, null string) string {
	if v, has := r[column]; has {
		return fmt.Sprint(v)
	}
	return null
}

type markedFile struct {
	path string
	in   deletetest.Scope
	ids  []int // by position
}

func (f markedFile) isIn(s deletetest.Scope) bool {
	return f.in.SpecID == s.SpecID && f.in.Partition.Key() == s.Partition.Key()
}

// markedModel applies each delete at once to the rows that the format says it reaches.
type markedModel struct {
	foreignWriter
	*rand.Rand
	columns []string // that may be keys now
	nextID  int
	files   []markedFile
	live    map[int]markedRow
	past    map[int64]map[int]markedRow // by snapshot
}

func (m *markedModel) newRow(spread int) markedRow {
	row := markedRow{}
	for _, name := range m.columns {
		if m.IntN(spread+3) > 0 {
			row[name] = m.IntN(spread)
		}
	}
	if _, has := row["box.n"]; has || m.IntN(2) == 0 {
		row["box"] = 1
	}
	if _, has := row["p"]; has {
		row["p"] %= 2
	}
	return row
}

func markedJSON(rows []markedRow) (lines []string) {
	for _, row := range rows {
		lines = append(lines, row.json())
	}
	return lines
}

func (m *markedModel) addData() []manifest.DataFile {
	rows, spread := make([]markedRow, 1+m.IntN([]int{4, 300}[m.IntN(2)])), 1+m.IntN(8)
	for i := range rows {
		rows[i] = m.newRow(spread)
		rows[i]["id"], m.live[m.nextID] = m.nextID, rows[i]
		m.nextID++
	}
	written, e := m.data(markedJSON(rows)...), m.entry()
	for _, f := range written {
		file := markedFile{path: f.Path, in: scopeOfFile(f)}
		task := snapshot.Task{Path: f.Path, Size: f.Size, Records: f.Records, SpecID: f.SpecID, Partition: f.Partition}
		for b, err := range rowio.Read(m.T.Context(), e.Files, e.Metadata, []snapshot.Task{task}, rowio.ReadOptions{Schema: e.Metadata.Schema()}) {
			for _, id := range must(b, err)(m.T).Column(0).(*array.Int64).Int64Values() {
				file.ids = append(file.ids, int(id))
			}
		}
		m.files = append(m.files, file)
	}
	return written
}

// deleteKeys reaches only older files, though its keys may be those of any row.
func (m *markedModel) deleteKeys(older []markedFile) manifest.DataFile {
	var in deletetest.Scope
	if m.IntN(3) > 0 {
		in = m.files[m.IntN(len(m.files))].in
	}
	var key []string
	for _, i := range m.Perm(len(m.columns))[:1+m.IntN(3)] {
		key = append(key, m.columns[i])
	}
	rows := make([]markedRow, 1+m.IntN(3))
	for i := range rows {
		rows[i] = m.newRow(8)
		rows[i]["id"] = m.IntN(m.nextID)
	}
	for _, f := range older {
		for _, id := range f.ids {
			if (in.SpecID == 0 || f.isIn(in)) && slices.ContainsFunc(rows, func(deleted markedRow) bool {
				return !slices.ContainsFunc(key, func(c string) bool { return deleted.text(c, "") != m.live[id].text(c, "") })
			}) {
				delete(m.live, id)
			}
		}
	}
	return m.keys(in, key, markedJSON(rows)...)
}

// deletePositions also names files of other partitions, which it must not reach.
func (m *markedModel) deletePositions() manifest.DataFile {
	first, byPath := m.files[m.IntN(len(m.files))], map[string][]int64{}
	for _, f := range m.files {
		if f.path != first.path && m.IntN(3) > 0 {
			continue
		}
		for range 1 + m.IntN(4) {
			position := m.IntN(len(f.ids))
			if byPath[f.path] = append(byPath[f.path], int64(position)); f.isIn(first.in) {
				delete(m.live, f.ids[position])
			}
		}
	}
	return m.positions(first.in, byPath)
}

func (m *markedModel) commitAsAnotherEngine() {
	var files []manifest.DataFile
	older := m.files
	if len(older) == 0 || m.IntN(2) == 0 {
		files = m.addData()
	}
	for range m.IntN(3) {
		files = append(files, m.deleteKeys(older))
	}
	if m.entry().Metadata.FormatVersion == 2 && m.IntN(2) == 0 {
		files = append(files, m.deletePositions())
	}
	m.commit(files...)
}

func (m *markedModel) deleteSome() {
	from := m.IntN(m.nextID)
	to, before := from+m.IntN(8), len(m.live)
	maps.DeleteFunc(m.live, func(id int, _ markedRow) bool { return from <= id && id <= to })
	commit := must(m.Delete(m.T.Context(), table.Where("id >= ? and id <= ?", from, to)))(m.T)
	if want := int64(before - len(m.live)); commit.DeletedRows != want {
		m.T.Errorf("deleted %d rows, want %d", commit.DeletedRows, want)
	}
}

func (m *markedModel) evolve() {
	var change table.Alteration
	switch n := m.IntN(8); {
	case n == 0:
		change = table.WidenColumn([]string{"k", "p", "box.n"}[m.IntN(3)], schema.Long)
	case n == 1 && slices.Contains(m.columns, "tag"):
		change, m.columns = table.DropColumn("tag"), slices.DeleteFunc(m.columns, func(c string) bool { return c == "tag" })
	case n == 2 && !slices.Contains(m.columns, "late"):
		change, m.columns = table.AddColumn("late", schema.Long), append(m.columns, "late")
	case n == 3 || n == 4:
		change = table.UpgradeFormat(3)
	default:
		change = table.SetPartitioning([]string{"", "p", "bucket(2, id)", "p, bucket(2, id)"}[m.IntN(4)])
	}
	must(m.Alter(m.T.Context(), change))(m.T)
}

func (m *markedModel) check(tb tbl, at table.ScanOption, live map[int]markedRow) {
	n := m.IntN(m.nextID)
	for where, passes := range map[string]func(markedRow) bool{
		"true":                   func(markedRow) bool { return true },
		fmt.Sprint("id >= ", n):  func(r markedRow) bool { return r["id"] >= n },
		"p = 1":                  func(r markedRow) bool { return r["p"] == 1 },
		"k is null or box.n = 1": func(r markedRow) bool { return r.text("k", "") == "" || r["box.n"] == 1 },
	} {
		var want, wantGroups []string
		counts, sums := map[string]int{}, map[string]int{}
		for id, row := range live {
			if p := row.text("p", "NULL"); passes(row) {
				want = append(want, fmt.Sprint(id, "|", row.text("k", "NULL")))
				counts[p], sums[p] = counts[p]+1, sums[p]+id
			}
		}
		for p := range counts {
			wantGroups = append(wantGroups, fmt.Sprintf("%s|%d|%d", p, counts[p], sums[p]))
		}
		rows := func(opts ...table.ScanOption) []string { return tb.Rows(append(opts, at, table.Where(where))...) }
		same := func(what string, got, want []string) {
			if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
				m.T.Fatalf("%s where %s:\ngot  %q\nwant %q", what, where, got, want)
			}
		}
		all, limit := rows(table.Select("id", "k")), m.IntN(len(want)+2)
		same("rows", all, want)
		same("first rows", rows(table.Select("id", "k"), table.Limit(int64(limit))), all[:min(limit, len(all))])
		same("count", rows(table.Aggregate("count(*)")), []string{fmt.Sprint(len(want))})
		same("groups", rows(table.GroupBy("p"), table.Aggregate("count(*), sum(id)")), wantGroups)
	}
}

func TestScansAgreeWithAModelOfEveryKindOfDelete(t *testing.T) {
	for seed := range uint64(*markedSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			m := &markedModel{
				foreignWriter: newLake(t, inMemory()).foreign("id long, p int, k int, tag string, box struct<n: int>",
					table.Properties(map[string]string{
						"write.parquet.row-group-limit": "120", "write.parquet.page-row-limit": "50",
						"write.metadata.metrics.default": []string{"full", "truncate(16)", "counts", "none"}[seed%4],
					})),
				Rand: rand.New(rand.NewPCG(seed, 0)), columns: []string{"id", "p", "k", "tag", "box.n"},
				live: map[int]markedRow{}, past: map[int64]map[int]markedRow{},
			}
			for step := range 20 {
				switch n := m.IntN(6); {
				case step == 0 || n < 3:
					m.commitAsAnotherEngine()
				case n == 3:
					m.deleteSome()
				default:
					m.evolve()
				}
				m.past[must(m.Scan().Snapshot(t.Context()))(t).ID] = maps.Clone(m.live)
				if step%5 == 4 {
					m.check(m.tbl, everything, m.live)
				}
			}
			m.check(m.lake.open(m.Name(), table.MemoryBudget(64<<10)), everything, m.live)
			for i, snap := range must(m.Snapshots(t.Context(), table.Point{}))(t) {
				if i%3 == 1 {
					m.check(m.tbl, table.AtSnapshot(snap.ID), m.past[snap.ID])
				}
			}
		})
	}
}
