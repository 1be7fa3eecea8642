package interop

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/table"
)

const (
	mergeOnRead = "merge-on-read"
	copyOnWrite = "copy-on-write"

	// ledgerRows puts three rows or more in each partition of each layout, whose values repeat after 21.
	ledgerRows = 63
)

func rowProperties(version int, mode string) map[string]string {
	return map[string]string{
		"format-version":    strconv.Itoa(version),
		"write.delete.mode": mode, "write.update.mode": mode, "write.merge.mode": mode,
	}
}

// marked adds a last column, mark, which a change can set while it carries the others along.
func (d dataset) marked() dataset {
	return append(slices.Clone(d), field{name: "mark", kind: "long", values: []string{"1", "2"}})
}

// A ledger is a table of a marked dataset, and the rows that it must hold after the changes so far.
type ledger struct {
	*sample
	t       *testing.T
	ours    lakekit
	want    map[int]row
	updated map[int]bool // rows that are the same rows as at first, with other values
	renewed map[int]bool // rows that an overwrite replaced
}

func newLedger(t *testing.T, s *sample) *ledger {
	l := &ledger{sample: s, t: t, ours: connect(t, s.lake), want: map[int]row{}, updated: map[int]bool{}, renewed: map[int]bool{}}
	l.put(s.data.batch(t, 0, s.rows))
	return l
}

// ourLedger starts a ledger on a table that lakekit makes and fills.
func ourLedger(t *testing.T, ref tableRef, d dataset, properties map[string]string) *ledger {
	ours := connect(t, ref.lake)
	s := ours.create(t, ref, d.marked(), properties)
	ours.append(t, s, ledgerRows)
	return newLedger(t, s)
}

func (l *ledger) table() *table.Table { return l.ours.open(l.t, l.tableRef) }

func idOf(t *testing.T, r row) int { return must(strconv.Atoi(r[0].(string)))(t) }

func (l *ledger) put(batch arrow.RecordBatch) {
	for _, r := range rowsOf(batch, l.data.columns()) {
		l.want[idOf(l.t, r)] = r
	}
}

// drop and mark note what a statement did to the IDs from first up to end.
func (l *ledger) drop(first, end int) {
	maps.DeleteFunc(l.want, func(id int, _ row) bool { return id >= first && id < end })
}

func (l *ledger) mark(first, end, mark int) {
	for id := first; id < end; id++ {
		if l.want[id] == nil {
			l.want[id] = append(row{strconv.Itoa(id)}, make(row, len(l.data))...)
		}
		l.want[id][len(l.data)], l.updated[id] = strconv.Itoa(mark), true
	}
}

// shifted returns the IDs from first up to end, each with the values of the next row.
func (l *ledger) shifted(first, end int) arrow.RecordBatch {
	return must(l.data.batch(l.t, first+1, end+1).SetColumn(0, l.data.batch(l.t, first, end).Column(0)))(l.t)
}

func between(first, end int) table.Condition { return table.Where("id >= ? and id < ?", first, end) }

// did checks a change at once, so that a fault is told apart from what another engine makes of the result.
func (l *ledger) did(_ table.Commit, err error) {
	l.t.Helper()
	check(l.t, err)
	if l.checkRows(l.ours); l.t.Failed() {
		l.t.FailNow()
	}
}

func (l *ledger) delete(first, end int) {
	l.t.Helper()
	l.drop(first, end)
	l.did(l.table().Delete(l.t.Context(), between(first, end)))
}

func (l *ledger) updateMarks(first, end, mark int) {
	l.t.Helper()
	l.mark(first, end, mark)
	l.did(l.table().Update(l.t.Context(), table.Set{"mark": mark}, between(first, end)))
}

// updateLike gives one row the primitive values that another had at first.
func (l *ledger) updateLike(id, other int) {
	l.t.Helper()
	set, values := table.Set{}, rowsOf(l.data.batch(l.t, other, other+1), l.data.columns())[0]
	for c, f := range l.data {
		if f.nested() {
			continue
		}
		if set[f.name], l.want[id][c+1] = nil, values[c+1]; f.rank(other) >= 0 {
			set[f.name] = f.values[f.rank(other)]
		}
	}
	l.updated[id] = true
	l.did(l.table().Update(l.t.Context(), set, between(id, id+1)))
}

func (l *ledger) overwrite(batch arrow.RecordBatch, scope table.Scope) {
	l.t.Helper()
	for _, r := range rowsOf(batch, []string{"id"}) {
		l.renewed[idOf(l.t, r)] = true
	}
	l.put(batch)
	l.did(l.table().Overwrite(l.t.Context(), sourceOf(batch), scope, table.Force()))
}

// overwritePartitionOf leaves one row alone in its partition.
func (l *ledger) overwritePartitionOf(id int) {
	l.t.Helper()
	partitionOf := func(r row) (values string) {
		for c, f := range l.data {
			if f.transform != "" {
				values += fmt.Sprint(r[c+1], ",")
			}
		}
		return values
	}
	batch := l.data.batch(l.t, id, id+1)
	replaced := partitionOf(rowsOf(batch, l.data.columns())[0])
	maps.DeleteFunc(l.want, func(_ int, r row) bool { return partitionOf(r) == replaced })
	l.overwrite(batch, table.InputPartitions())
}

func (l *ledger) upsert(first, end int) {
	l.t.Helper()
	batch := l.shifted(first, end)
	l.mark(first, end, 0)
	l.put(batch)
	l.did(l.table().Upsert(l.t.Context(), sourceOf(batch), table.Merge{Key: []string{"id"}}))
}

// upsertMarks is an upsert whose input lacks the other columns.
func (l *ledger) upsertMarks(first, end, mark int) {
	l.t.Helper()
	marks := dataset{{name: "mark", kind: "long", values: slices.Repeat([]string{strconv.Itoa(mark)}, end)}}.batch(l.t, first, end)
	named := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "mark", Type: arrow.PrimitiveTypes.Int64}}, nil)
	l.mark(first, end, mark)
	l.did(l.table().Upsert(l.t.Context(), sourceOf(array.NewRecordBatch(named, marks.Columns(), marks.NumRows())), table.Merge{Key: []string{"id"}}))
}

// changeEveryWay has lakekit make each kind of change to seven rows, which hold every value. They share files, so
// later changes meet the deletes of earlier ones, and each leaves a trace in the result. It spares IDs 42 to 55.
func (l *ledger) changeEveryWay() {
	l.t.Helper()
	l.delete(0, 7)
	l.updateMarks(7, 14, 100)
	for id := 14; id < 21; id++ {
		l.updateLike(id, id+1)
	}
	l.drop(21, 29)
	l.overwrite(l.shifted(21, 28), between(21, 29))
	l.upsertMarks(29, 36, 200)
	l.upsert(56, ledgerRows+2)
	l.delete(13, 15)
	if l.data.spec() != "" {
		l.overwritePartitionOf(40) // it has the last values, which no transform puts with others
	}
}

func (l *ledger) checkRows(e reader) {
	l.t.Helper()
	q := query{Columns: l.data.columns()}
	compareRows(l.t, e, q, slices.Collect(maps.Values(l.want)), e.read(l.t, l.tableRef, q).Rows)
}

// checkDeletes makes sure that the table has the kinds of delete that the test is about, and no others.
func (l *ledger) checkDeletes(want ...string) {
	l.t.Helper()
	kinds := map[string]bool{}
	for _, task := range l.ours.plan(l.t, l.tableRef).Tasks {
		for _, d := range task.Deletes {
			switch {
			case d.IsVector():
				kinds["vector"] = true
			case len(d.EqualityIDs) > 0:
				kinds["equality"] = true
			default:
				kinds["position"] = true
			}
		}
	}
	if got := slices.Sorted(maps.Keys(kinds)); !slices.Equal(got, want) {
		l.t.Errorf("the table has deletes of the kinds %v, want %v", got, want)
	}
}

// deletesOf returns the kinds of delete that changes in a mode leave.
func deletesOf(version int, mode string) []string {
	if mode == copyOnWrite {
		return nil
	}
	return []string{map[int]string{2: "position", 3: "vector"}[version]}
}

var lineageQuery = query{Columns: []string{"id", "_row_id", "_last_updated_sequence_number"}}

func (l *ledger) lineage() []row { return l.ours.read(l.t, l.tableRef, lineageQuery).Rows }

// checkLineage compares the rows' lineage with what Spark reads, and with what it was before the changes.
func (l *ledger) checkLineage(before []row) {
	l.t.Helper()
	now := l.lineage()
	compareRows(l.t, newestSpark, lineageQuery, now, newestSpark.read(l.t, l.tableRef, lineageQuery).Rows)
	was, owners := map[int]row{}, map[cell]int{}
	for _, r := range before {
		was[idOf(l.t, r)], owners[r[1]] = r, idOf(l.t, r)
	}
	for _, r := range now {
		id := idOf(l.t, r)
		_, taken := owners[r[1]]
		switch first := was[id]; {
		case r[1] == nil || r[2] == nil:
			l.t.Errorf("row %d has the lineage %v", id, r[1:])
		case first == nil || l.renewed[id]:
			if taken {
				l.t.Errorf("new row %d has the row ID of row %d", id, owners[r[1]])
			}
		case r[1] != first[1] || (r[2] != first[2]) != l.updated[id]:
			l.t.Errorf("the lineage of row %d went from %v to %v; updated: %t", id, first[1:], r[1:], l.updated[id])
		}
		owners[r[1]] = id
	}
}
