package table_test

import (
	"fmt"
	"testing"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// forked returns main and the branch dev of a table that has the IDs 1 to 3.
func forked(t *testing.T, opts ...table.Option) (l lake, tb, dev tbl) {
	t.Helper()
	l = newLake(t, inMemory())
	tb = l.create("a.t", "id int, v int", opts...)
	tb.Add("1|0", "2|0", "3|0")
	return l, tb, l.branch(tb)
}

func (tb tbl) expectNoPublish(inTheWay ...table.Commit) {
	tb.T.Helper()
	before := tb.entry().Location
	_, err := tb.Publish(tb.T.Context(), "dev")
	if expectInTheWay(tb.T, err, inTheWay...); tb.entry().Location != before {
		tb.T.Error("a refused publish changed the table")
	}
}

func (tb tbl) upsertByID(rows ...string) table.Commit {
	tb.T.Helper()
	return must(tb.Upsert(tb.T.Context(), headed("id|v", rows...), byID))(tb.T)
}

func TestPublishReplaysEditsAcrossCompactions(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		l, tb, dev := forked(t, layout)
		dev.Add("4|0", "5|0")
		l.compactBranch(tb, "dev")
		deleted := dev.delete("id in (1, 4)")
		upserted := dev.upsertByID("2|7", "6|7")
		tb.update(table.Set{"v": 9}, "id = 3")
		l.compactBranch(tb, metadata.Main)
		must(tb.Publish(t.Context(), "dev", table.DryRun()))(t)
		tb.Expect(everything, "1|0", "2|0", "3|9")
		tb.publish()
		tb.Expect(everything, "2|7", "3|9", "5|0", "6|7")
		tb.Expect(table.At("dev"), "2|7", "3|9", "5|0", "6|7")
		tb.expectHistory([]string{
			fmt.Sprintf("published %d, which upserted: inserted 1 row and updated 1 row / lakekit", upserted.SnapshotID),
			fmt.Sprintf("published %d, which deleted 2 rows / lakekit", deleted.SnapshotID),
		}, table.OfBranch(metadata.Main), table.Newest(2))
	})
}

func TestPublishOfACompactionAloneChangesNoRows(t *testing.T) {
	l, tb, _ := forked(t)
	l.compactBranch(tb, "dev")
	deleted := tb.delete("id = 1")
	if p := tb.publish(); p.SnapshotID != deleted.SnapshotID || len(tb.publish().Commits) > 0 {
		t.Errorf("got %+v", p)
	}
	tb.Expect(table.At("dev"), "2|0", "3|0")
}

func TestPublishRefusesWhereAFilterOrKeyCouldMatch(t *testing.T) {
	_, tb, dev := forked(t)
	dev.upsertByID("4|1")
	tb.Add("5|2")
	tb.expectNoPublish(tb.Add("4|2"))

	_, tb, dev = forked(t)
	dev.Add("4|1")
	tb.expectNoPublish(tb.upsertByID("4|2"))

	_, tb, dev = forked(t)
	deleted := dev.delete("id >= 3")
	dev.Add("7|1")
	tb.alter(table.RenameColumn("id", "was"), table.RenameColumn("v", "id"))
	tb.Add("0|8")
	tb.expectNoPublish(tb.Add("8|0"))
	dev.revert(deleted)
	tb.publish()
	tb.Expect(everything, "0|8", "1|0", "2|0", "3|0", "7|1", "8|0")
}

func TestPublishTakesAnUnknownFilterToMatchAnyNewRow(t *testing.T) {
	_, tb, dev := forked(t)
	dev.delete("id = 1")
	tb.alter(table.WidenColumn("id", schema.Long))
	tb.delete("id = 2")
	added := tb.Add("9|0")
	tb.expectNoPublish(added)
	tb.revert(added)
	tb.publish()
	tb.Expect(everything, "3|0")
}

func TestARevertOnBothSidesRestoresRowsOnce(t *testing.T) {
	l := newLake(t, inMemory())
	tb := l.create("a.t", "v int")
	tb.Add("1", "2")
	deleted := tb.delete("v = 1")
	l.branch(tb).revert(deleted)
	tb.revert(deleted)
	tb.publish()
	tb.Expect(everything, "1", "2")
}

func TestHistoryAndRollbackCountRowsNotFiles(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		tb := newLake(t, inMemory()).create("a.t", "id int, v int", layout)
		first := tb.Add("1|0", "2|0", "3|0", "4|0", "5|0")
		tb.delete("id = 1")
		tb.update(table.Set{"v": 1}, "id = 2")
		tb.overwrite(table.Where("id in (3, 4)"), "3|1")
		var got []string
		for _, e := range must(tb.Rollback(t.Context(), table.AtSnapshot(first.SnapshotID)))(t).LeftBehind {
			got = append(got, fmt.Sprint(e.What(), ": ", e.TotalRows))
		}
		if want := "[overwrote 2 rows with 1 row: 3 updated 1 row: 4 deleted 1 row: 4]"; fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	})
}
