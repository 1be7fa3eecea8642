package table_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// headed is textRows with only the columns that a header names.
func headed(header string, rows ...string) table.Source {
	return func(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
		s, err := schema.Select(s, strings.Split(header, "|")...)
		if err != nil {
			return func(yield func(arrow.RecordBatch, error) bool) {
				yield(nil, err)
			}
		}
		return textRows(rows...)(ctx, s, zone)
	}
}

var byID = table.Merge{Key: []string{"id"}}

// merges upserts rows, checks the counts, and checks that a repeat does nothing.
func (tb tbl) merges(rows table.Source, how table.Merge, added, updated, deleted int64) {
	tb.T.Helper()
	expectCounts(tb.T, must(tb.Upsert(tb.T.Context(), rows, how))(tb.T), added, updated, deleted)
	before := tb.entry().Location
	if again := must(tb.Upsert(tb.T.Context(), rows, how))(tb.T); again != (table.Commit{}) || tb.entry().Location != before {
		tb.T.Errorf("the repeat did %+v", again)
	}
}

func (tb tbl) refusesUpsert(rows table.Source, how table.Merge, is error, parts ...string) {
	tb.T.Helper()
	before := tb.entry().Location
	_, err := tb.Upsert(tb.T.Context(), rows, how)
	if wantError(tb.T, err, parts...); is != nil && !errors.Is(err, is) {
		tb.T.Errorf("got %v, want %v", err, is)
	}
	if tb.entry().Location != before {
		tb.T.Error("a refused upsert changed the table")
	}
}

func TestUpsertSetsAndClearsValuesButRefusesNullKeys(t *testing.T) {
	tb := newLake(t).create("n.t", "id long, v int")
	tb.Add("1|NULL", "2|9", "3|3", "NULL|0")
	tb.merges(headed("id|v", "1|4", "2|NULL", "3|3", "0|1"), byID, 1, 2, 0)
	tb.refusesUpsert(headed("id|v", "7|7", "NULL|1"), byID, table.ErrNullKey, `"id"`, "row 2")
	tb.Expect(everything, "0|1", "1|4", "2|NULL", "3|3", "NULL|0")
}

func TestUpsertNeedsToKnowWhichDuplicateIsLatest(t *testing.T) {
	tb := newLake(t).create("n.t", "id long, v string, at int")
	rows := headed("id|v|at", "5|a|2", "6|x|1", "5|b|1", "6|y|1")
	tb.refusesUpsert(rows, byID, table.ErrDuplicateKey, "id = 5", "rows 1 and 3")
	latest := table.Merge{Key: byID.Key, LatestBy: "at"}
	tb.merges(rows, latest, 2, 0, 0)
	tb.Expect(everything, "5|a|2", "6|y|1")
	tb.merges(headed("id|v|at", "5|old|1", "6|tie|1"), latest, 0, 1, 0)
	tb.Expect(everything, "5|a|2", "6|tie|1")
	tb.refusesUpsert(headed("id|v|at", "5|c|NULL"), latest, nil, `"at"`, "latest")
}

func TestUpsertReachesEveryPartitionAndLayout(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		tb := newLake(t, inMemory()).create("n.t", "id long not null, day date, v string", layout, table.Key("id"), table.PartitionBy("month(day)"))
		tb.Add("1|2026-03-01|a", "2|2026-03-02|b", "3|2026-03-03|c")
		tb.alter(table.SetPartitioning("day(day)"))
		tb.delete("id = 1")
		tb.merges(headed("id|day|v", "1|2026-03-05|back", "2|2026-04-09|moved"), table.Merge{}, 1, 1, 0)
		tb.Expect(everything, "1|2026-03-05|back", "2|2026-04-09|moved", "3|2026-03-03|c")
		tb.Expect(table.Where("day < '2026-04-01'"), "1|2026-03-05|back", "3|2026-03-03|c")
	})
}

func TestUpsertChangesEachRowOfAKeyThatTheTableHasTwice(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		tb := newLake(t, inMemory()).create("n.t", "id long, v string, note string", layout)
		tb.Add("1|a|first", "1|new|second", "2|x|x")
		tb.Add("1|b|third", "2|y|y")
		tb.merges(headed("id|v", "1|new"), byID, 0, 2, 0)
		expectCounts(t, must(tb.Upsert(t.Context(), headed("id|_change", "2|delete"), byID, table.Batch("w", 1, "")))(t), 0, 0, 2)
		tb.Expect(everything, "1|new|first", "1|new|second", "1|new|third")
	})
}

func TestUpsertKeepsAbsentColumnsEvenIfRequired(t *testing.T) {
	tb := newLake(t).create("n.t", "id long not null, name string not null, city string, n int")
	tb.Add("1|Ada|Oslo|1")
	type count struct {
		ID int64 `iceberg:"id"`
		N  int32 `iceberg:"n"`
	}
	tb.merges(table.Rows([]count{{1, 2}}), byID, 0, 1, 0)
	tb.refusesUpsert(table.Rows([]count{{1, 3}, {2, 1}}), byID, nil, `"name"`, "row 2", "required", "id = 2")
	tb.merges(headed("id|name", "1|Ida", "2|Bo"), byID, 1, 1, 0)
	tb.Expect(everything, "1|Ida|Oslo|2", "2|Bo|NULL|NULL")
}

func TestUpsertKeepsAbsentFieldsOfStructs(t *testing.T) {
	type place struct {
		City string  `iceberg:"city"`
		Zip  *string `iceberg:"zip"`
	}
	type person struct {
		ID   int64            `iceberg:"id"`
		Home *place           `iceberg:"home"`
		Tags map[string]int64 `iceberg:"tags"`
	}
	type city struct {
		City string `iceberg:"city"`
	}
	type move struct {
		ID   int64 `iceberg:"id"`
		Home *city `iceberg:"home"`
	}
	tb := onHandle(t, must(table.Create(t.Context(), newLake(t), "n.t", schema.MustOf[person]()))(t))
	tags := map[string]int64{"a": 1, "b": 2, "c": 3, "d": 4}
	tb.merges(table.Rows([]person{{1, &place{"Oslo", new("0150")}, tags}, {2, &place{"Rome", new("001")}, tags}, {3, nil, tags}}), byID, 3, 0, 0)
	tb.merges(table.Rows([]move{{1, &city{"Bergen"}}, {2, nil}, {3, &city{"Bern"}}}), byID, 0, 3, 0)
	want := []person{{1, &place{"Bergen", new("0150")}, tags}, {2, nil, tags}, {3, &place{City: "Bern"}, tags}}
	if got := readAll[person](t, tb.Scan()); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestUpsertedRowsKeepTheirIDs(t *testing.T) {
	for _, mode := range []metadata.RowMode{metadata.MergeOnRead, metadata.CopyOnWrite} {
		tb := newLake(t).create("n.t", "id long, v string", table.FormatVersion(3), table.Properties(writeMode(mode)))
		tb.Add("1|a", "2|b", "3|c")
		tb.merges(headed("id|v", "2|B", "3|c", "4|d"), byID, 1, 1, 0)
		got := tb.Rows(table.Select("id", "_last_updated_sequence_number", "_row_id"))
		if slices.Sort(got); len(got) != 4 || !slices.Equal(got[:3], []string{"1|1|0", "2|2|1", "3|1|2"}) || got[3] < "4|2|3" {
			t.Errorf("%s: got %q", mode, got)
		}
	}
}

func TestUpsertDeletesOnlyWhereAReplayIsHarmless(t *testing.T) {
	tb := newLake(t).create("n.t", "id long, v string, at int, gone boolean")
	old := headed("id|v|at|op", "1|a|1|U", "2|b|5|U", "3|c|1|U")
	deletes := headed("id|at|op", "1|1|D", "2|4|D", "3|2|D", "4|2|D")
	hard := table.Merge{Key: byID.Key, LatestBy: "at", DeleteWhen: table.Where("op = 'D'")}
	soft := hard
	soft.SoftDelete = "gone"
	tb.merges(headed("id|v|at|op", "1|a|1|U", "2|b|5|U"), soft, 2, 0, 0)
	tb.refusesUpsert(deletes, hard, table.ErrDeletesNeedWriter)
	tb.merges(deletes, soft, 2, 1, 0)
	tb.merges(old, soft, 0, 0, 0)
	tb.Expect(everything, "1|a|1|true", "2|b|5|false", "3|NULL|2|true", "4|NULL|2|true")
	tb.merges(headed("id|at|op", "1|2|U"), soft, 0, 1, 0)
	expectCounts(t, must(tb.Upsert(t.Context(), deletes, hard, table.Batch("w", 1, "")))(t), 0, 0, 2)
	tb.Expect(everything, "1|a|2|false", "2|b|5|false")
}

func TestUpsertRefusesWhatItCannotFollow(t *testing.T) {
	tb := newLake(t).create("n.t", "id long, v string, x double")
	rows := headed("id|v", "1|a")
	tb.refusesUpsert(rows, table.Merge{}, table.ErrNoKey)
	tb.refusesUpsert(nil, byID, nil, "nil")
	tb.refusesUpsert(headed("v", "a"), byID, nil, `lacks the key column "id"`)
	tb.refusesUpsert(headed("id|_change", "1|update"), byID, nil, `"update" is neither`)
	for want, how := range map[string]table.Merge{
		`no such column "di"`:           {Key: []string{"di"}},
		"floating-point":                {Key: []string{"x"}},
		"in the key already":            {Key: byID.Key, LatestBy: "id"},
		"boolean":                       {Key: byID.Key, SoftDelete: "v"},
		"which the input does not have": {Key: byID.Key, DeleteWhen: table.Where("opp = 'D'")},
	} {
		tb.refusesUpsert(rows, how, nil, want)
	}
	tb.merges(headed("id|v"), byID, 0, 0, 0)
}

// racing upserts rows, and lets a rival commit after the work and before the commit.
func (tb tbl) racing(rows table.Source, how table.Merge, rival func()) (commit table.Commit, err error) {
	err = tb.Transact(tb.T.Context(), func(tx *table.Tx) error {
		tx.OnCommit(func(c table.Commit) { commit = c })
		defer rival()
		return tx.Upsert(tb.T.Context(), rows, how)
	})
	return commit, err
}

func TestRacingUpsertsLeaveOneRowForAKey(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		l := newLake(t, inMemory())
		tb := l.create("n.t", "id long, p string, v int", layout, table.PartitionBy("p"))
		rival := l.open("n.t")
		commit := must(tb.racing(headed("id|p", "1|a"), byID, func() { rival.merges(headed("id|p|v", "1|b|7"), byID, 1, 0, 0) }))(t)
		expectCounts(t, commit, 0, 1, 0)
		tb.Expect(everything, "1|a|7")

		// A row that needed no change is relied on all the same.
		commit = must(tb.racing(headed("id|p", "1|a"), byID, func() { rival.delete("id = 1") }))(t)
		expectCounts(t, commit, 1, 0, 0)
		tb.Expect(everything, "1|a|NULL")
	})
}

func TestUpsertIsNotRedoneForOtherKeys(t *testing.T) {
	l := newLake(t)
	tb := l.create("n.t", "id long, v int")
	tb.Add("5|0")
	var written []string
	must(tb.racing(headed("id|v", "5|1", "7|1"), byID, func() {
		l.open("n.t").Add("4|0", "6|0", "8|0")
		written = l.files(".parquet")
	}))(t)
	if now := l.files(".parquet"); !slices.Equal(now, written) {
		t.Errorf("the upsert had written %q, but committed %q", written, now)
	}
	tb.Expect(everything, "4|0", "5|1", "6|0", "7|1", "8|0")
}

func TestUpsertFollowsColumnsThatChangeMeanwhile(t *testing.T) {
	l := newLake(t)
	tb := l.create("n.t", "id long, a int, b int")
	tb.Add("1|0|0")
	rival := l.open("n.t")
	must(tb.racing(headed("id|a", "1|5", "2|6"), byID, func() {
		rival.alter(table.AddColumn("c", schema.String), table.WidenColumn("a", schema.Long), table.RenameColumn("a", "z"), table.DropColumn("b"))
		rival.update(table.Set{"c": "kept"}, "id = 1")
	}))(t)
	tb.Expect(everything, "1|5|kept", "2|6|NULL")
	_, err := tb.racing(headed("id|z", "1|9"), byID, func() { rival.alter(table.DropColumn("z")) })
	if wantError(t, err, `"z"`); !errors.Is(err, metadata.ErrConflict) {
		t.Errorf("got %v, want a conflict", err)
	}
}

func TestUpsertOpensOnlyFilesThatMayHoldItsKeys(t *testing.T) {
	l := newLake(t)
	l.Damaged()
	tb := l.create("n.t", "id long, p string, v int", table.PartitionBy("p"))
	tb.Add("1|b|0", "9|b|0", "5|c|0")
	for _, path := range l.files(".parquet") {
		must(0, os.Remove(path))(t)
	}
	tb.Add("1|a|0")
	tb.merges(headed("id|p|v", "1|a|1"), table.Merge{Key: []string{"id", "p"}}, 0, 1, 0)
	tb.merges(headed("id|p|v", "0|b|1", "10|c|1"), byID, 2, 0, 0)
}

func TestUpsertedRowsTakeDefaultsOnlyIfNew(t *testing.T) {
	tb := newLake(t).create("n.t", "id long, n int not null default 7, at int default 1", table.FormatVersion(3))
	tb.Add("1|2|3")
	tb.merges(headed("id", "1", "2"), byID, 1, 0, 0)
	tb.refusesUpsert(headed("id|n", "2|0"), table.Merge{Key: byID.Key, LatestBy: "at"}, nil, `"at"`, "latest")
	tb.Expect(everything, "1|2|3", "2|7|1")
}

// Most of these rows differ in one column, so that the others are read only for the rest.
func TestUpsertOfManyWholeRowsTellsEachKindApart(t *testing.T) {
	inEachMode(t, func(t *testing.T, layout table.Option) {
		tb := newLake(t, inMemory()).create("n.t", "note string not null, id long, n int, at int", layout)
		var stored, input, want []string
		for id := range 1000 {
			row := func(note, n string, at int) string { return fmt.Sprint(note, "|", id, "|", n, "|", at) }
			old := row("a", "NULL", 1)
			given, result := row("a", "0", 1), row("a", "0", 1)
			switch id % 100 {
			case 97:
				given, result = old, old
			case 98:
				given, result = row("b", "NULL", 1), row("b", "NULL", 1)
			case 99:
				given, result = row("b", "0", 0), old
			}
			stored, input, want = append(stored, old), append(input, given), append(want, result)
		}
		tb.Add(stored[:500]...)
		tb.Add(stored[500:]...)
		tb.merges(headed("note|id|n|at", input...), table.Merge{Key: byID.Key, LatestBy: "at"}, 0, 980, 0)
		tb.Expect(everything, want...)

		// Rows that are not whole need what is stored.
		for id, row := range want {
			cells := strings.Split(row, "|")
			input[id], want[id] = fmt.Sprint(id, "|5"), fmt.Sprint(cells[0], "|", id, "|5|1")
		}
		tb.merges(headed("id|n", input...), byID, 0, 1000, 0)
		tb.Expect(everything, want...)
	})
}
