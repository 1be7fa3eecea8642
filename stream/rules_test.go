package stream_test

import (
	"errors"
	"testing"

	"github.com/lakekit/lakekit/table"
)

func TestARowThatBreaksARuleHarmsNoOtherCall(t *testing.T) {
	l, ctx := newLake(t), t.Context()
	must(l.table.Alter(ctx, table.AddCheck("id > 0")))(t)
	w := l.open()
	l.add(w, 1)
	_, err := w.Add(ctx, event{ID: 2}, event{ID: 0})
	if refusal, ok := errors.AsType[*table.RuleError](err); !ok || refusal.Row != 1 {
		t.Errorf("got %v, want the second row refused", err)
	}
	l.check(w.Flush(ctx))

	l.add(w, 10)
	must(l.table.Alter(ctx, table.AddCheck("id < 10")))(t)
	if refusal, ok := errors.AsType[*table.RuleError](w.Flush(ctx)); !ok {
		t.Errorf("got %v, want the waiting row refused", refusal)
	}
	l.expect(1)
}
