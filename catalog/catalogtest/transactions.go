package catalogtest

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/catalog"
)

// In the order that rows are locked, items comes before Orders and totals after it.
var (
	items  = catalog.Ident{Namespace: "sales", Table: "items"}
	totals = catalog.Ident{Namespace: "sales.reports", Table: "totals"}
)

// AppendToAll returns the changes that add a snapshot to each of some tables.
func AppendToAll(id int64, bases ...*catalog.Entry) (changes []catalog.TableChange) {
	for _, base := range bases {
		changes = append(changes, catalog.TableChange{Base: base, Change: Append(base, id)})
	}
	return changes
}

// unmoved requires that a table's main branch is where base has it, and changes nothing.
func unmoved(base *catalog.Entry) catalog.TableChange {
	return catalog.TableChange{Base: base, Change: catalog.Change{Requirements: Append(base, 0).Requirements}}
}

func (l servedLake) rivalAppends(name catalog.Ident, id int64) func() {
	return func() { l.Check(AppendUntilDone(l.Context(), l.cat, name, id)) }
}

func (l servedLake) wantFiles(n int) {
	l.Helper()
	Equal(l.Lake, len(l.Store.Locations()), n)
}

func allOrNothing(l servedLake) {
	ctx := l.Context()
	// The first commit also sets up the database.
	made, err := l.cat.CommitAll(ctx, AppendToAll(1, l.Stage(Orders, nil), l.Stage(items, nil)))
	l.Check(err)
	Equal(l.Lake, []string{made[0].Location, made[1].Location}, []string{l.Load(Orders).Location, l.Load(items).Location})

	_, err = l.cat.CommitAll(ctx, AppendToAll(2, made[0], made[1], made[0]))
	l.WantError(err, catalog.ErrRepeatedTable)
	_, err = l.faulty(after(l.rivalAppends(Orders, 9))).CommitAll(ctx, AppendToAll(2, made[0], made[1], l.Stage(totals, nil)))
	l.WantError(err, catalog.ErrConflict)
	Equal(l.Lake, l.tables(""), []catalog.Ident{items, Orders})

	_, err = l.faulty(after(func() { l.Create(totals) })).CommitAll(ctx, AppendToAll(2, made[1], l.Stage(totals, nil)))
	l.WantError(err, catalog.ErrTableExists)
	_, err = l.faulty(after(func() { l.Check(l.cat.Drop(ctx, totals)) })).CommitAll(ctx, AppendToAll(2, made[1], l.Load(totals)))
	l.WantError(err, catalog.ErrNoTable)
	Equal(l.Lake, l.History(items), []int64{1})
	l.wantFiles(4)

	// A rival that breaks no requirement only costs another try.
	_, err = l.faulty(after(func() { l.Commit(made[1], Set("k", "v")) })).
		CommitAll(ctx, AppendToAll(2, l.Load(Orders), made[1], l.Stage(totals, nil)))
	l.Check(err)
	Equal(l.Lake, [][]int64{l.History(Orders), l.History(items), l.History(totals)}, [][]int64{{1, 9, 2}, {1, 2}, {2}})
	Equal(l.Lake, l.Load(items).Metadata.Properties["k"], "v")
	l.wantFiles(8)
}

func checkedTables(l servedLake) {
	ctx := l.Context()
	written, checked := l.Create(items), l.Create(Orders)
	_, err := l.faulty(after(l.rivalAppends(Orders, 9))).CommitAll(ctx, append(AppendToAll(1, written), unmoved(checked)))
	l.WantError(err, catalog.ErrConflict)
	_, err = l.cat.CommitAll(ctx, []catalog.TableChange{unmoved(checked)})
	l.WantError(err, catalog.ErrConflict)
	Equal(l.Lake, l.History(items), nil)

	checked = l.Load(Orders)
	_, err = l.faulty(loseRequest).CommitAll(ctx, []catalog.TableChange{unmoved(checked)})
	l.WantError(err, catalog.ErrNotApplied)
	next, err := l.cat.CommitAll(ctx, append(AppendToAll(1, written), unmoved(checked)))
	l.Check(err)
	Equal(l.Lake, []string{next[1].Location, l.Load(Orders).Location}, []string{checked.Location, checked.Location})
	Equal(l.Lake, l.History(items), []int64{1})
	l.wantFiles(4)
}

// writeSkew has two writers each change one table, provided that the other is unchanged.
func writeSkew(l servedLake) {
	names := []catalog.Ident{l.Create(Orders).Name, l.Create(items).Name}
	for id := range int64(10) {
		bases := []*catalog.Entry{l.load(names[0]), l.load(names[1])}
		errs := make([]error, 2)
		var writers errgroup.Group
		for i := range errs {
			writers.Go(func() error {
				_, errs[i] = l.cat.CommitAll(l.Context(), append(AppendToAll(id+1, bases[i]), unmoved(bases[1-i])))
				return nil
			})
		}
		l.Check(writers.Wait())
		if (errs[0] == nil) == (errs[1] == nil) || !errors.Is(errors.Join(errs...), catalog.ErrConflict) {
			l.Fatalf("got %v, want one to win and one to conflict", errs)
		}
	}
}

func (l servedLake) load(name catalog.Ident) *catalog.Entry {
	l.Helper()
	entry, err := l.cat.Load(l.Context(), name)
	l.Check(err)
	return entry
}

// rivalTransactions name the same tables in opposite orders.
func rivalTransactions(l servedLake) {
	const rivals, each = 4, 5
	ctx, names := l.Context(), []catalog.Ident{l.Create(Orders).Name, l.Create(items).Name}
	var writers errgroup.Group
	for rival := range rivals {
		cat := l.Served(l.Open())
		writers.Go(func() error {
			for done := 0; done < each; {
				first, err1 := cat.Load(ctx, names[rival%2])
				second, err2 := cat.Load(ctx, names[1-rival%2])
				if err := errors.Join(err1, err2); err != nil {
					return err
				}
				if _, err := cat.CommitAll(ctx, AppendToAll(int64(1+rival*each+done), first, second)); err == nil {
					done++
				} else if !errors.Is(err, catalog.ErrConflict) {
					return err
				}
			}
			return nil
		})
	}
	l.Check(writers.Wait())
	history := l.History(Orders)
	Equal(l.Lake, l.History(items), history)
	Equal(l.Lake, len(slices.Compact(slices.Sorted(slices.Values(history)))), rivals*each)
	l.wantFiles(2 + 2*rivals*each)
}

// lostTransactionReplies appends to Orders and creates totals, if items is unchanged.
func lostTransactionReplies() map[string]func(servedLake) {
	tests := map[string]func(servedLake){}
	for name, c := range map[string]struct {
		fault  func(l servedLake) Fault
		err    error
		orders []int64
		files  int
	}{
		"the request is lost": {func(servedLake) Fault { return loseRequest }, nil, []int64{1}, 4},
		"the reply is lost":   {func(servedLake) Fault { return loseReply(nil) }, nil, []int64{1}, 4},
		"the reply is lost and the checked table moves": {
			func(l servedLake) Fault { return loseReply(l.rivalAppends(items, 9)) }, nil, []int64{1}, 5,
		},
		"the reply is lost and a rival builds on it": {
			func(l servedLake) Fault { return loseReply(l.rivalAppends(Orders, 9)) }, nil, []int64{1, 9}, 5,
		},
		"the reply is lost and the new table is dropped": {
			func(l servedLake) Fault { return loseReply(func() { l.Check(l.cat.Drop(l.Context(), totals)) }) }, nil, []int64{1}, 4,
		},
		"the request is lost and the checked table moves": {
			func(l servedLake) Fault { return instead(l.rivalAppends(items, 9)) }, catalog.ErrConflict, nil, 3,
		},
		"the request is lost and a rival appends": {
			func(l servedLake) Fault { return instead(l.rivalAppends(Orders, 9)) }, catalog.ErrConflict, []int64{9}, 3,
		},
		"the request is lost and a rival takes the name": {
			func(l servedLake) Fault { return instead(func() { l.Create(totals) }) }, catalog.ErrTableExists, nil, 3,
		},
		"the request is lost and a harmless rival wins": {
			func(l servedLake) Fault { return instead(func() { l.Commit(l.load(items), Set("k", "v")) }) }, nil, []int64{1}, 5,
		},
	} {
		tests[fmt.Sprint("in a transaction, ", name)] = func(l servedLake) {
			changes := append([]catalog.TableChange{unmoved(l.Create(items))}, AppendToAll(1, l.Stage(totals, nil), l.Create(Orders))...)
			_, err := l.faulty(c.fault(l)).CommitAll(l.Context(), changes)
			l.WantError(err, c.err)
			Equal(l.Lake, l.History(Orders), c.orders)
			l.wantFiles(c.files)
		}
	}
	return tests
}

func unknownTransactions(l servedLake) {
	ctx := l.Context()
	aside := func(name catalog.Ident) catalog.Ident {
		return catalog.Ident{Namespace: "sales", Table: name.Table + "2"}
	}
	names := []catalog.Ident{l.Create(Orders).Name, l.Create(items).Name}
	hide := func() {
		for _, name := range names {
			l.Check(l.cat.Rename(ctx, name, aside(name)))
		}
	}
	commit := func(id int64, fault Fault) (token string) {
		_, err := l.faulty(fault).CommitAll(ctx, AppendToAll(id, l.load(Orders), l.load(items)))
		for _, name := range names {
			l.Check(l.cat.Rename(ctx, aside(name), name))
		}
		return l.token(err)
	}
	won := commit(1, loseReply(hide))
	var late func() (bool, error)
	delayed := commit(2, func(swap func() (bool, error)) (bool, error) {
		late = swap
		return instead(hide)(swap)
	})
	l.wantFiles(6)
	l.wantResolved(won, true)
	l.wantResolved(delayed, false)
	swapped, err := late()
	l.Check(err)
	Equal(l.Lake, swapped, false)
	l.wantResolved(won, true)
	Equal(l.Lake, [][]int64{l.History(Orders), l.History(items)}, [][]int64{{1}, {1}})
}
