package stream_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/stream"
	"github.com/lakekit/lakekit/table"
)

// outage outlasts the catalog's own search for an outcome.
const outage = 5 * time.Minute

func TestAnUnknownOutcomeIsSettledBeforeAnotherTry(t *testing.T) {
	for name, opts := range map[string][]stream.Option{"unnamed": nil, "named": {stream.Name("w")}} {
		for _, when := range []string{"in time", "too late"} {
			t.Run(name+", the swap arrives "+when, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					l := newLake(t)
					w := l.open(opts...)
					arrive := l.goDownDuringSwap()
					first := l.add(w, 1)
					time.Sleep(outage)
					l.add(w, 2)
					if when == "in time" {
						arrive()
					}
					l.down.Store(false)
					l.check(first.Wait(t.Context()))
					arrive()
					l.check(w.Close(t.Context()))
					l.expect(1, 2)
				})
			})
		}
	}
}

func TestACloseThatRunsOutOfTimeTellsWhichRowsAreInDoubt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t)
		w := l.open()
		arrive := l.goDownDuringSwap()
		inDoubt := l.add(w, 1)
		time.Sleep(outage)
		neverSent := l.add(w, 2)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		l.wantError(w.Close(ctx), catalog.ErrUnknown)
		if err := neverSent.Wait(ctx); !errors.Is(err, stream.ErrClosed) || errors.Is(err, catalog.ErrUnknown) {
			t.Errorf("got %v, want a refusal", err)
		}

		arrive()
		l.down.Store(false)
		unknown, ok := errors.AsType[*catalog.UnknownError](inDoubt.Wait(ctx))
		if !ok || !must(l.table.Resolve(t.Context(), unknown.Token))(t) {
			t.Errorf("got %v, want the token of a commit that was made", unknown)
		}
		l.expect(1)
	})
}

func TestADroppedTableStopsTheWriter(t *testing.T) {
	l := newLake(t)
	w := l.open()
	l.add(w, 1)
	l.check(l.cat.Drop(t.Context(), catalog.Ident{Namespace: "a", Table: "events"}))
	l.wantError(w.Flush(t.Context()), catalog.ErrNoTable)
}

func TestANewReplicaResumesAtTheCheckpointAndFencesTheOld(t *testing.T) {
	ctx, l := t.Context(), newLake(t)
	old := l.open(stream.Name("w"))
	must(old.AddUpTo(ctx, "1", event{ID: 1}))(t)
	must(old.AddUpTo(ctx, "2"))(t)
	l.check(old.Flush(ctx))
	l.add(old, 2) // keeps the checkpoint
	l.check(old.Flush(ctx))
	stale := must(old.AddUpTo(ctx, "3", event{ID: 3}))(t)

	w := l.open(stream.Name("w"))
	if w.Checkpoint() != "2" {
		t.Errorf("got checkpoint %q, want 2", w.Checkpoint())
	}
	l.wantError(old.Flush(ctx), table.ErrFenced)
	l.wantError(stale.Wait(ctx), table.ErrFenced)
	_, err := old.Add(ctx, event{ID: 4})
	l.wantError(err, table.ErrFenced)
	l.wantError(old.Close(ctx), table.ErrFenced)

	must(w.AddUpTo(ctx, "3", event{ID: 3}))(t)
	l.check(w.Close(ctx))
	if record := must(l.table.Writer(ctx, "w"))(t); record.Checkpoint != "3" || w.Checkpoint() != "3" || old.Checkpoint() != "2" {
		t.Errorf("got record %+v, and checkpoints %q and %q", record, w.Checkpoint(), old.Checkpoint())
	}
	l.expect(1, 2, 3)
}

// In both cases the other replica's batch has the same number and checkpoint.
func TestAnotherReplicasBatchIsNoRepeat(t *testing.T) {
	for _, replyLost := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			l := newLake(t)
			old := l.open(stream.Name("w"))
			receipt := l.add(old, 1)
			if replyLost {
				l.goDownDuringSwap()
				time.Sleep(outage)
				synctest.Wait()
				l.down.Store(false)
			}
			l.open(stream.Name("w"))
			l.wantError(receipt.Wait(t.Context()), table.ErrFenced)
			l.expect()
		})
	}
}
