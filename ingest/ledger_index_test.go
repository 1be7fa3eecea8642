package ingest

import (
	"fmt"
	"testing"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/internal/tabletest"
)

func TestALedgerTakesLittleMemoryForEachKey(t *testing.T) {
	const keys, perAttempt = 100_000, 1000
	rowOf := func(i int) *ledgerRow {
		return &ledgerRow{Folder: "/drop/", Name: fmt.Sprintf("orders_%06d.csv", i), Digest: fmt.Sprintf("%064d", i)}
	}
	attempts := []string{""}
	before, l := tabletest.LiveHeap(), new(ledger)
	for i := range keys {
		if i%perAttempt == 0 {
			attempts = append(attempts, uuid.NewString())
		}
		row := rowOf(i)
		row.Previous, row.Attempt = attempts[len(attempts)-2], attempts[len(attempts)-1]
		l.remember(row)
	}
	if each := (tabletest.LiveHeap() - before) / keys; each > 120 {
		t.Errorf("each key takes %d bytes", each)
	}
	for _, loads := range []int{40, 100, 7, 0} { // forwards, and then as after rollbacks
		if missing := l.follow(attempts[loads]); missing != "" {
			t.Fatalf("attempt %s is missing", missing)
		}
		for i := 0; i < keys; i += 37 {
			if e := l.loaded(rowOf(i)); (e != nil) != (i < loads*perAttempt) || e != nil && e.digest != markOf(rowOf(i).Digest) {
				t.Fatalf("after %d loads, key %d has %+v", loads, i, e)
			}
		}
	}
}
