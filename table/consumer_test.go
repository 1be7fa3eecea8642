package table_test

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/table"
)

func TestAConsumerMovesOnlyWhenItAcknowledges(t *testing.T) {
	l, ctx := newLake(t), t.Context()
	tb := l.create("a.t", numberedColumns)
	empty := tb.ChangesFor("c")
	wantError(t, empty.Ack(ctx), "before they are read")
	expectChanges(t, empty)
	must(0, empty.Ack(ctx))(t)

	first := tb.Add("1|a")
	expectChanges(t, tb.ChangesFor("c"), "+1a")
	limited := tb.ChangesFor("c", table.Limit(0))
	expectChanges(t, limited)
	wantError(t, limited.Ack(ctx), "limit")
	read := tb.ChangesFor("c")
	expectChanges(t, read, "+1a")
	second := tb.Add("2|b")
	must(0, read.Ack(ctx))(t)
	if got := must(tb.Consumers(ctx))(t); len(got) != 1 || got[0] != (table.Consumer{Name: "c", SnapshotID: first.SnapshotID, Behind: 1}) {
		t.Errorf("got %+v", got)
	}
	expectChanges(t, l.reopen().open("a.t").ChangesFor("c"), "+2b")
	expectChanges(t, tb.ChangesFor("other", after(first)), "+1a")

	must(0, tb.Ack(ctx, "c", second.SnapshotID))(t)
	must(0, read.Ack(ctx))(t) // late, and so of no effect
	expectChanges(t, tb.ChangesFor("c"))
	if got := must(table.ConsumerPositions(tb.entry().Metadata))(t); !maps.Equal(got, map[string]int64{"c": second.SnapshotID}) {
		t.Errorf("got %v", got)
	}
	_, err := tb.ChangesFor("c", after(first)).Count(ctx)
	wantError(t, err, "has not passed")
	for _, name := range []string{"", "a\nb", strings.Repeat("x", 2000)} {
		wantError(t, tb.Ack(ctx, name, second.SnapshotID), "a consumer's name")
	}
}

func TestALostPositionIsAnErrorAndNoGap(t *testing.T) {
	for name, lose := range map[string]func(l lake, tb tbl, before, at table.Commit){
		"rolled back": func(l lake, tb tbl, before, _ table.Commit) { l.elsewhere(tb, moveMain(before)) },
		"has expired": func(l lake, tb tbl, before, at table.Commit) { l.elsewhere(tb, expire(before, at)) },
	} {
		l, ctx := newLake(t), t.Context()
		tb := l.create("a.t", numberedColumns)
		before, at := tb.Add("1|a"), tb.Add("2|b")
		must(0, tb.Ack(ctx, "c", at.SnapshotID))(t)
		tb.Add("3|c")
		lose(l, tb, before, at)
		head := tb.Add("4|d")

		_, readErr := tb.ChangesFor("c").Count(ctx)
		for _, err := range []error{readErr, tb.Ack(ctx, "c", head.SnapshotID), tb.Ack(ctx, "new", at.SnapshotID), must(tb.Consumers(ctx))(t)[0].Lost} {
			if wantError(t, err, name); !errors.Is(err, table.ErrPositionLost) {
				t.Errorf("%s: got %v", name, err)
			}
		}
		must(0, tb.DropConsumer(ctx, "c"))(t)
		if err := tb.DropConsumer(ctx, "c"); !errors.Is(err, table.ErrNoConsumer) {
			t.Errorf("dropping it again gave %v", err)
		}
		if got := must(tb.ChangesFor("c").Count(ctx))(t); got != int64(len(tb.Rows())) {
			t.Errorf("%s: starting again gave %d rows", name, got)
		}
	}
}
