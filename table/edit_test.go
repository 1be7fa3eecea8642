package table_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

func writeMode(mode metadata.RowMode) map[string]string {
	return map[string]string{"write.delete.mode": string(mode), "write.update.mode": string(mode), "write.merge.mode": string(mode)}
}

// inEachMode runs a test in both write modes and both format versions. layout is
// the option that makes such a table.
func inEachMode(t *testing.T, test func(t *testing.T, layout table.Option)) {
	for _, mode := range []metadata.RowMode{metadata.MergeOnRead, metadata.CopyOnWrite} {
		for _, version := range []int{2, 3} {
			properties := writeMode(mode)
			properties["format-version"] = strconv.Itoa(version)
			t.Run(fmt.Sprint(mode, " v", version), func(t *testing.T) { test(t, table.Properties(properties)) })
		}
	}
}

func (tb tbl) delete(where string, opts ...table.WriteOption) table.Commit {
	tb.T.Helper()
	return must(tb.Delete(tb.T.Context(), table.Where(where), opts...))(tb.T)
}

func (tb tbl) update(set table.Set, where string) table.Commit {
	tb.T.Helper()
	return must(tb.Update(tb.T.Context(), set, table.Where(where)))(tb.T)
}

func (tb tbl) overwrite(scope table.Scope, rows ...string) table.Commit {
	tb.T.Helper()
	return must(tb.Overwrite(tb.T.Context(), textRows(rows...), scope))(tb.T)
}

func expectCounts(t *testing.T, c table.Commit, added, updated, deleted int64) {
	t.Helper()
	want := table.RowCounts{AddedRows: added, UpdatedRows: updated, DeletedRows: deleted}
	if c.RowCounts != want || (c.SnapshotID == 0) != (want == table.RowCounts{}) {
		t.Errorf("got %+v, want %+v", c, want)
	}
}

func TestDeleteKeepsRowsWhoseConditionIsUnknown(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		l := newLake(t, inMemory())
		for i, c := range []struct {
			where string
			left  []string
		}{{"v = 4", []string{"5", "NULL"}}, {"v not in (4, 6)", []string{"4", "NULL"}}, {"v > 0", []string{"NULL"}}} {
			tb := l.create(fmt.Sprint("a.t", i), "v int", layout)
			tb.Add("4", "5", "NULL")
			expectCounts(t, tb.delete(c.where), 0, 0, int64(3-len(c.left)))
			tb.Expect(everything, c.left...)
			expectCounts(t, tb.delete(c.where), 0, 0, 0)
		}
	})
}

func TestARewriteDoesNotBringDeletedRowsBack(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		tb := newLake(t).create("a.t", "v int", layout, table.Properties(writeMode(metadata.MergeOnRead)))
		tb.Add("7", "8", "9")
		tb.delete("v = 7")
		tb.alter(table.SetProperties(writeMode(metadata.CopyOnWrite)))
		tb.delete("v = 9")
		tb.Expect(everything, "8")
		if head := must(tb.Scan().Snapshot(t.Context()))(t); head.Summary["total-delete-files"] != "0" || head.Summary["total-records"] != "1" {
			t.Errorf("the rewrite left %v", head.Summary)
		}
	})
}

func TestDeleteOnABranchLeavesMainAlone(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		l := newLake(t)
		tb := l.create("a.t", "v int", layout)
		tb.Add("1")
		must(tb.CreateBranch(t.Context(), table.Ref{Name: "dev"}))(t)
		dev := l.open("a.t", table.OnBranch("dev"))
		dev.Add("2")
		tb.Add("3")
		dev.Add("4")
		dev.delete("v = 2")
		tb.Expect(table.At("dev"), "1", "4")
		tb.Expect(everything, "1", "3")
	})
}

func TestWholeFilesAreDeletedUnread(t *testing.T) {
	l := newLake(t)
	l.Damaged()
	tb := l.create("a.t", "p int, v int", table.PartitionBy("p"))
	tb.Add("1|1", "1|2")
	for _, file := range l.files(".parquet") {
		must(0, os.Remove(file))(t)
	}
	tb.Add("2|3")
	commit := l.reopen().open("a.t").delete("p = 1")
	if expectCounts(t, commit, 0, 0, 2); commit.AddedFiles != 0 {
		t.Errorf("the delete wrote %d files", commit.AddedFiles)
	}
	tb.Expect(everything, "2|3")
}

func TestUpdateChangesOnlyRowsThatDiffer(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		tb := newLake(t).create("a.t", "id int not null, p string, v double", layout, table.PartitionBy("p"))
		tb.Add("1|a|1", "2|a|NULL", "3|b|7", "4|b|NaN", "5|a|5")
		set := table.Set{"p": "b", "v": 7}
		expectCounts(t, tb.update(set, "id < 5"), 0, 3, 0)
		tb.Expect(table.Where("p = 'b'"), "1|b|7", "2|b|7", "3|b|7", "4|b|7")
		expectCounts(t, tb.update(set, "id < 5"), 0, 0, 0)
		expectCounts(t, tb.update(table.Set{"v": nil}, "id > 3"), 0, 2, 0)
		tb.Expect(table.Where("v is null"), "4|b|NULL", "5|a|NULL")
	})
}

func TestBadEditsAreRefusedAndLeaveNothing(t *testing.T) {
	l := newLake(t)
	tb := l.create("a.t", "id int not null, v int")
	tb.Add("1|1", "2|2")
	before := l.files("")
	for want, set := range map[string]table.Set{"no column is set": {}, "required": {"id": nil}, `"w"`: {"w": 1}, `column "v"`: {"v": 1.5}, "sets it too": {"v": 1, "#2": 2}} {
		_, err := tb.Update(t.Context(), set, table.AllRows())
		wantError(t, err, "a.t", want)
	}
	_, err := tb.Delete(t.Context(), table.Condition{})
	wantError(t, err, "condition is missing")
	_, err = tb.Overwrite(t.Context(), textRows("3|3"), nil)
	wantError(t, err, "condition is missing")
	if dry := tb.delete("id = 1", table.DryRun()); dry.DeletedRows != 1 || dry.SnapshotID != 0 {
		t.Errorf("a dry run gave %+v", dry)
	}
	if after := l.files(""); !slices.Equal(before, after) {
		t.Errorf("the files were %q, and are %q", before, after)
	}
}

func TestEditsInATransactionSeeThoseBefore(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		l := newLake(t)
		tb, ctx := l.create("a.t", "id int, v int", layout), t.Context()
		tb.Add("1|0", "2|0")
		must(0, tb.Transact(ctx, func(tx *table.Tx) error {
			defer l.open("a.t").Add("5|0", "6|0")
			return errors.Join(
				tx.Append(ctx, textRows("3|0", "4|0")),
				tx.Update(ctx, table.Set{"v": 1}, table.Where("id in (1, 3, 4, 5)")),
				tx.Delete(ctx, table.Where("v = 1 and id != 4")),
				tx.Append(ctx, textRows("1|1")))
		}))(t)
		l.reopen().open("a.t").Expect(everything, "1|1", "2|0", "4|1", "6|0")
	})
}

// In each case the rival commits after the delete was worked out, and before it is committed.
func TestAnEditFollowsARivalThatCommitsFirst(t *testing.T) {
	for name, c := range map[string]struct {
		isolation string
		rival     func(tb tbl)
		deleted   int64
		want      []string
	}{
		"adds a match":                     {"serializable", func(tb tbl) { tb.Add("4|1", "5|0") }, 3, []string{"3|0", "5|0"}},
		"adds a match, in snapshot mode":   {"snapshot", func(tb tbl) { tb.Add("4|1", "5|0") }, 2, []string{"3|0", "4|1", "5|0"}},
		"deletes a match":                  {"serializable", func(tb tbl) { tb.delete("id = 1") }, 1, []string{"3|0"}},
		"deletes another row of the file":  {"snapshot", func(tb tbl) { tb.delete("id = 3") }, 2, nil},
		"updates a match away":             {"snapshot", func(tb tbl) { tb.update(table.Set{"v": 0}, "id = 1") }, 1, []string{"1|0", "3|0"}},
		"updates another row into a match": {"serializable", func(tb tbl) { tb.update(table.Set{"v": 1}, "id = 3") }, 3, nil},
		"overwrites everything":            {"serializable", func(tb tbl) { tb.overwrite(table.AllRows(), "9|0") }, 0, []string{"9|0"}},
		"partitions the table":             {"serializable", func(tb tbl) { tb.alter(table.SetPartitioning("id")) }, 2, []string{"3|0"}},
		"adds a column":                    {"serializable", func(tb tbl) { tb.alter(table.AddColumn("w", schema.Int)) }, 2, []string{"3|0|NULL"}},
	} {
		t.Run(name, func(t *testing.T) {
			inEachMode(t, func(t *testing.T, layout table.Option) {
				l := newLake(t, inMemory())
				tb := l.create("a.t", "id int, v int", layout, table.Properties(map[string]string{"write.delete.isolation-level": c.isolation}))
				tb.Add("1|1", "2|1", "3|0")
				must(0, tb.Transact(t.Context(), func(tx *table.Tx) error {
					tx.OnCommit(func(commit table.Commit) { expectCounts(t, commit, 0, 0, c.deleted) })
					defer c.rival(l.open("a.t"))
					return tx.Delete(t.Context(), table.Where("v = 1"))
				}))(t)
				tb.Expect(everything, c.want...)
			})
		})
	}
}

func TestAnEditIsRefusedIfItsNamesChangeMeaning(t *testing.T) {
	for name, edit := range map[string]func(tx *table.Tx) error{
		"in the condition": func(tx *table.Tx) error { return tx.Delete(t.Context(), table.Where("a = 1")) },
		"of a set column":  func(tx *table.Tx) error { return tx.Update(t.Context(), table.Set{"a": 5}, table.AllRows()) },
	} {
		l := newLake(t)
		tb := l.create("a.t", "a int, b int")
		tb.Add("1|2", "2|1")
		err := tb.Transact(t.Context(), func(tx *table.Tx) error {
			defer l.open("a.t").alter(swapNames("a", "b")...)
			return edit(tx)
		})
		if !errors.Is(err, metadata.ErrConflict) {
			t.Errorf("a name %s: got %v, want a conflict", name, err)
		}
		tb.Expect(everything, "1|2", "2|1")
	}
}
