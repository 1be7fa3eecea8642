package table_test

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"testing"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

func (tb tbl) follow(source tbl, how table.Merge, opts ...table.WriteOption) table.Commit {
	tb.T.Helper()
	return must(tb.UpsertChanges(tb.T.Context(), source.Table, how, opts...))(tb.T)
}

func (tb tbl) expectHeldAt(c table.Commit) {
	tb.T.Helper()
	if got := must(table.ConsumerPositions(tb.entry().Metadata))(tb.T); !maps.Equal(got, map[string]int64{"upsert:a.latest": c.SnapshotID}) {
		tb.T.Errorf("the source's consumers are %v, want one at %d", got, c.SnapshotID)
	}
}

func TestALatestTableFollowsItsHistory(t *testing.T) {
	l, ctx := newLake(t), t.Context()
	history := l.create("a.history", "id long, v string, at int, op string, host string")
	latest := l.create("a.latest", "id long not null, v string, at int", table.Key("id"))
	how := table.Merge{LatestBy: "at", DeleteWhen: table.Where("op = 'D'")}
	if c := latest.follow(history, how); c != (table.Commit{}) {
		t.Errorf("an empty source gave %+v", c)
	}
	first := history.Add("1|b|2|U|x", "1|a|1|U|x", "2|a|1|U|x", "3|a|1|U|x")
	if c := latest.follow(history, how, table.DryRun()); c.AddedRows != 3 || len(must(history.Consumers(ctx))(t)) > 0 {
		t.Errorf("a dry run gave %+v, or left a consumer", c)
	}
	before := latest.follow(history, how)
	latest.Expect(everything, "1|b|2", "2|a|1", "3|a|1")
	history.expectHeldAt(first)
	if c := latest.follow(history, how); c != (table.Commit{}) {
		t.Errorf("with nothing new, got %+v", c)
	}

	history.Add("1|late|0|U|x", "2|NULL|5|D|x")
	must(history.Delete(ctx, table.Where("id = 3")))(t)
	l.compactBranch(history, metadata.Main)
	must(history.Alter(ctx, table.RenameColumn("v", "value")))(t)
	last := history.Add("4|d|1|U|x")
	for range 2 { // a rollback takes the position back with the rows
		if c := latest.follow(history, how); c.RowCounts != (table.RowCounts{AddedRows: 1, DeletedRows: 1}) {
			t.Errorf("got %+v", c)
		}
		latest.Expect(everything, "1|b|2", "3|a|1", "4|d|1")
		history.expectHeldAt(last)
		l.elsewhere(latest, moveMain(before))
	}
}

func TestTheLastRowOfAKeyWinsWhateverWasTrimmed(t *testing.T) {
	for _, mode := range []metadata.RowMode{metadata.CopyOnWrite, metadata.MergeOnRead} {
		l, ctx := newLake(t), t.Context()
		history, latest := l.create("a.history", numberedColumns, rowsGoBy(mode)), l.create("a.latest", numberedColumns, table.Key("id"))
		history.Add("1|a", "2|old", "2|x", "3|a")
		history.Add("1|b", "2|new")
		latest.follow(history, table.Merge{})
		latest.Expect(everything, "1|b", "2|new", "3|a")

		must(history.Delete(ctx, table.Where("id = 1 and v = 'a'")))(t) // may carry 2|old over
		history.Add("1|c")
		history.Add("1|a")
		must(history.Update(ctx, table.Set{"v": "z"}, table.Where("id = 3")))(t)
		latest.follow(history, table.Merge{})
		latest.Expect(everything, "1|a", "2|new", "3|z")
	}
}

func TestALatestTableRefusesAGap(t *testing.T) {
	l, ctx := newLake(t), t.Context()
	history, latest := l.create("a.history", numberedColumns), l.create("a.latest", numberedColumns, table.Key("id"))
	first := history.Add("1|a")
	history.Add("2|b")
	latest.follow(history, table.Merge{})
	l.elsewhere(history, moveMain(first))
	last := history.Add("3|c")

	if _, err := latest.UpsertChanges(ctx, history.Table, table.Merge{}); !errors.Is(err, table.ErrPositionLost) {
		t.Errorf("got %v", err)
	}
	latest.follow(history, table.Merge{}, table.Force())
	latest.Expect(everything, "1|a", "2|b", "3|c")
	history.expectHeldAt(last)

	_, err := latest.UpsertChanges(ctx, latest.Table, table.Merge{})
	wantError(t, err, "itself")
	_, err = latest.UpsertChanges(ctx, history.Table, table.Merge{}, table.Batch("w", 1, ""))
	wantError(t, err, "its own batches")
}

func TestOverlappingUpsertsFromChangesNeverGoBack(t *testing.T) {
	l := newLake(t, inMemory())
	history, latest := l.create("a.history", numberedColumns), l.create("a.latest", numberedColumns, table.Key("id"))
	var runs sync.WaitGroup
	for round := range 8 {
		history.Add(fmt.Sprint("0|", round), fmt.Sprint(round+1, "|x"))
		own := l.open("a.latest")
		runs.Go(func() {
			if _, err := own.UpsertChanges(t.Context(), history.Table, table.Merge{}); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	latest.Expect(everything, "0|7", "1|x", "2|x", "3|x", "4|x", "5|x", "6|x", "7|x", "8|x")
}

func TestAFirstRunDoesNotGuessTheOrderOfCompactedRows(t *testing.T) {
	l := newLake(t)
	history := l.create("a.history", "id long, v string")
	latest := l.create("a.latest", "id long not null, v string", table.Key("id"))
	history.Add("1|old")
	history.Add("1|new")
	l.compactBranch(history, metadata.Main)
	for _, how := range []table.Merge{{}, {DeleteWhen: table.Where("v = 'gone'")}} {
		if _, err := latest.UpsertChanges(t.Context(), history.Table, how); !errors.Is(err, table.ErrOrderLost) {
			t.Errorf("got %v", err)
		}
	}
	history.delete("v = 'old'")
	latest.follow(history, table.Merge{})
	latest.Expect(everything, "1|new")
}
