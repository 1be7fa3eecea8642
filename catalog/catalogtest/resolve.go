package catalogtest

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/faults"
)

// lostCommit makes a commit whose swap never reaches the back end. It returns the
// token, and the metadata file that the swap names.
func (l *Lake) lostCommit(base *catalog.Entry, c catalog.Change) (token, location string) {
	before := l.Store.Locations()
	world := faults.World{Files: l.Store, Decide: func(c faults.Call) faults.Fault {
		if c.Op == "Swap" {
			return faults.Fault{Drop: true, Err: faults.ErrInjected, Outage: faults.LongOutage}
		}
		return faults.Fault{}
	}}
	synctest.Test(l.T, func(t *testing.T) {
		p, err := world.Start(t.Context(), "lost")
		if err == nil {
			_, err = p.Catalog.Commit(t.Context(), base, c)
		}
		unknown, ok := errors.AsType[*catalog.UnknownError](err)
		if !ok {
			t.Fatalf("got %v, want an unknown outcome", err)
		}
		token = unknown.Token
	})
	return token, slices.DeleteFunc(l.Store.Locations(), func(file string) bool { return slices.Contains(before, file) })[0]
}

func unknownOutcomes(l *Lake) {
	ctx := l.Context()

	staged := l.Stage(Orders, nil)
	created, _ := l.lostCommit(staged, Append(staged, 1))
	l.wantResolved(created, true) // only finishing a create keeps it from arriving later

	base := l.Load(Orders)
	lost, _ := l.lostCommit(base, Append(base, 2))
	l.wantResolved(lost, false)
	if l.Load(Orders).Location == base.Location {
		l.Error("the pointer has not moved, so the swap could still win")
	}

	base = l.Load(Orders)
	late, location := l.lostCommit(base, Append(base, 3))
	l.Check(l.Catalog.Drop(ctx, Orders)) // with Register, this moves the pointer as the swap would
	_, err := l.Catalog.Register(ctx, Orders, location)
	l.Check(err)
	l.wantResolved(late, true)

	l.Check(AppendUntilDone(ctx, l.Catalog, Orders, 4))
	l.wantResolved(created, true)
	l.wantResolved(lost, false)
	l.wantResolved(late, true)
	Equal(l, l.History(Orders), []int64{1, 3, 4})
}
