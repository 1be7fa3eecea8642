package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/catalogtest"
	"github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

type (
	reply = func() (bool, error)
	lake  struct{ *catalogtest.Lake }
)

var (
	orders  = catalogtest.Orders
	errLost = errors.New("connection reset")
)

// inLake runs a test on SQLite with a clock that skips every wait.
func inLake(t *testing.T, test func(l lake)) {
	synctest.Test(t, func(t *testing.T) {
		test(lake{catalogtest.NewLake(t, sqlite.URI(filepath.Join(t.TempDir(), "catalog.db")))})
	})
}

func (l lake) faulty(faults ...catalogtest.Fault) catalog.Catalog {
	p, err := sqlite.Connect(l.URI, catalog.DefaultName)
	l.Check(err)
	return l.WithFaults(p, faults...)
}

// rivalAppends commits snapshots from another handle.
func (l lake) rivalAppends(ids ...int64) {
	for _, id := range ids {
		l.Check(catalogtest.AppendUntilDone(l.Context(), l.Catalog, orders, id))
	}
}

func (l lake) want(history []int64, files int) {
	l.Helper()
	catalogtest.Equal(l.Lake, l.History(orders), history)
	catalogtest.Equal(l.Lake, len(l.Store.Locations()), files)
}

// loseReply lets a swap through, runs meanwhile, and loses the reply.
func loseReply(meanwhile func()) catalogtest.Fault {
	return func(swap reply) (bool, error) {
		_, err := swap()
		meanwhile()
		return false, errors.Join(errLost, err)
	}
}

func loseRequest(reply) (bool, error) { return false, errLost }

func refuse(reply) (bool, error) { return false, fmt.Errorf("%w: read-only", catalog.ErrNotApplied) }

func TestAnAppendSurvivesEveryFateOfItsSwap(t *testing.T) {
	var late reply // a request that is still on its way
	delay := func(swap reply) (bool, error) {
		late = swap
		return false, errLost
	}
	for name, c := range map[string]struct {
		faults  func(l lake) []catalogtest.Fault
		err     error
		history []int64
		files   int
	}{
		"the reply is lost": {
			func(lake) []catalogtest.Fault { return []catalogtest.Fault{loseReply(func() {})} }, nil, []int64{1}, 2,
		},
		"the request is lost twice": {
			func(lake) []catalogtest.Fault { return []catalogtest.Fault{loseRequest, loseRequest} }, nil, []int64{1}, 2,
		},
		"it arrives after the look, so that the resend loses": {
			func(l lake) []catalogtest.Fault {
				return []catalogtest.Fault{delay, func(resend reply) (bool, error) {
					_, err := late()
					l.Check(err)
					return resend()
				}}
			}, nil, []int64{1}, 2,
		},
		"the reply is lost and rivals build on it": {
			func(l lake) []catalogtest.Fault {
				return []catalogtest.Fault{loseReply(func() { l.rivalAppends(2, 3) })}
			}, nil, []int64{1, 2, 3}, 4,
		},
		"the request is lost and rivals win": {
			func(l lake) []catalogtest.Fault {
				return []catalogtest.Fault{func(reply) (bool, error) {
					l.rivalAppends(2, 3, 4)
					return false, errLost
				}}
			}, catalog.ErrConflict, []int64{2, 3, 4}, 4,
		},
		"the request is lost and a rival has the same snapshot ID": {
			func(l lake) []catalogtest.Fault {
				return []catalogtest.Fault{func(reply) (bool, error) {
					l.rivalAppends(1)
					return false, errLost
				}}
			}, catalog.ErrConflict, []int64{1}, 2,
		},
		"it is refused": {
			func(lake) []catalogtest.Fault { return []catalogtest.Fault{refuse} }, catalog.ErrNotApplied, nil, 1,
		},
		"it is delayed and every resend is refused": {
			func(lake) []catalogtest.Fault {
				return append([]catalogtest.Fault{delay}, slices.Repeat([]catalogtest.Fault{refuse}, 1000)...)
			}, catalog.ErrUnknown, nil, 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			inLake(t, func(l lake) {
				// With so short a log, the search must go from file to file.
				base := l.Commit(l.Stage(orders, map[string]string{metadata.PreviousVersionsMax.Key: "1"}), catalog.Change{})
				_, err := l.faulty(c.faults(l)...).Commit(l.Context(), base, catalogtest.Append(base, 1))
				l.WantError(err, c.err)
				l.want(c.history, c.files)
				if errors.Is(err, catalog.ErrUnknown) {
					catalogtest.Equal(l.Lake, errors.Is(err, catalog.ErrNotApplied), false)
					_, err = late()
					l.Check(err)
					l.want([]int64{1}, 2)
				}
			})
		})
	}
}

func TestACommitIsFoundAfterOldMetadataWasDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		change func(base *catalog.Entry) catalog.Change
		err    error
	}{
		"by its snapshot":        {func(base *catalog.Entry) catalog.Change { return catalogtest.Append(base, 1) }, nil},
		"not if it left no mark": {func(*catalog.Entry) catalog.Change { return catalogtest.Set("k", "v") }, catalog.ErrUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			inLake(t, func(l lake) {
				base := l.Commit(l.Stage(orders, map[string]string{metadata.PreviousVersionsMax.Key: "1"}), catalog.Change{})
				_, err := l.faulty(loseReply(func() {
					l.rivalAppends(2, 3)
					l.Check(l.Store.Delete(l.Context(), l.Store.Locations()[:3]...))
				})).Commit(l.Context(), base, c.change(base))
				l.WantError(err, c.err)
			})
		})
	}
}

func TestAChangeWithoutASnapshotIsFoundInTheLogAndNotMadeTwice(t *testing.T) {
	inLake(t, func(l lake) {
		base := l.Create(orders)
		_, err := l.faulty(loseReply(func() { l.Commit(base, catalogtest.Set("k", "later")) })).
			Commit(l.Context(), base, catalogtest.Set("k", "earlier"))
		l.Check(err)
		catalogtest.Equal(l.Lake, l.Load(orders).Metadata.Properties["k"], "later")
	})
}

func TestNothingIsDeletedWhenTheTableIsRenamedDuringALostReply(t *testing.T) {
	moved := catalog.Ident{Namespace: "sales", Table: "moved"}
	for _, nameReused := range []bool{false, true} {
		inLake(t, func(l lake) {
			base := l.Create(orders)
			_, err := l.faulty(loseReply(func() {
				l.Check(l.Catalog.Rename(l.Context(), orders, moved))
				if nameReused {
					l.Create(orders)
				}
			})).Commit(l.Context(), base, catalogtest.Append(base, 1))
			l.WantError(err, catalog.ErrUnknown)
			catalogtest.Equal(l.Lake, errors.Is(err, catalog.ErrNoTable), false)
			catalogtest.Equal(l.Lake, l.History(moved), []int64{1})
		})
	}
}

func TestACreateSurvivesALostRequestAndALostReply(t *testing.T) {
	inLake(t, func(l lake) {
		_, err := l.faulty(loseRequest, loseReply(func() { l.rivalAppends(1) })).Commit(l.Context(), l.Stage(orders, nil), catalog.Change{})
		l.Check(err)
		l.want([]int64{1}, 2)
	})
}

func TestACancelledCommitIsRefusedBeforeItsSwapAndDoneOrUnknownAfter(t *testing.T) {
	inLake(t, func(l lake) {
		base := l.Create(orders)
		ctx, cancel := context.WithCancel(l.Context())
		change := catalogtest.Append(base, 1)
		change.Ready = func() error {
			cancel()
			return nil
		}
		_, err := l.Catalog.Commit(ctx, base, change)
		l.WantError(err, context.Canceled)
		catalogtest.Equal(l.Lake, errors.Is(err, catalog.ErrUnknown), false)
		l.want(nil, 1)

		ctx, cancel = context.WithCancel(l.Context())
		base, err = l.faulty(loseReply(cancel)).Commit(ctx, base, catalogtest.Append(base, 2))
		l.Check(err)
		l.want([]int64{2}, 2)

		ctx, cancel = context.WithCancel(l.Context())
		unreachable := func(reply) (bool, error) {
			cancel()
			return false, errLost
		}
		// Enough for the moments after a cancellation, but not for the whole minute.
		_, err = l.faulty(slices.Repeat([]catalogtest.Fault{unreachable}, 20)...).Commit(ctx, base, catalogtest.Append(base, 3))
		l.WantError(err, catalog.ErrUnknown)
		l.want([]int64{2}, 3)
	})
}

func TestThePointerWaitsForTheCommitsFiles(t *testing.T) {
	inLake(t, func(l lake) {
		base := l.Create(orders)
		change := catalogtest.Append(base, 1)
		change.Ready = func() error { return fs.ErrPermission }
		_, err := l.Catalog.Commit(l.Context(), base, change)
		l.WantError(err, fs.ErrPermission)
		l.want(nil, 1)

		l.Commit(base, catalogtest.Set("makes", "the first swap lose"))
		calls := 0
		change.Ready = func() error {
			calls++
			return nil
		}
		l.Commit(base, change)
		catalogtest.Equal(l.Lake, calls, 1)
	})
}

func TestASwapThatNeverWinsIsNotTriedForEver(t *testing.T) {
	inLake(t, func(l lake) {
		base := l.Create(orders)
		_, err := l.faulty(func(reply) (bool, error) { return false, nil }).Commit(l.Context(), base, catalogtest.Append(base, 1))
		l.WantError(err, catalog.ErrNotApplied)
	})
}

func TestTheLastCommitterReadsNothingBackAndCachesOneVersion(t *testing.T) {
	inLake(t, func(l lake) {
		first := l.Create(orders)
		second := l.Commit(first, catalogtest.Append(first, 1))
		l.Check(l.Store.Delete(l.Context(), l.Store.Locations()...))
		loaded, err := l.Catalog.Load(l.Context(), orders)
		l.Check(err)
		catalogtest.Equal(l.Lake, loaded.Location, second.Location)
		_, err = catalog.ReadEntry(l.Context(), first.Files, first.Location)
		l.WantError(err, fs.ErrNotExist)
	})
}

// interrupted is a Store that runs a function before its first Open.
type interrupted struct {
	storage.Store
	before func()
}

func (s *interrupted) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	if before := s.before; before != nil {
		s.before = nil
		before()
	}
	return s.Store.Open(ctx, location, size)
}

func TestLoadFollowsAWriterThatDeletesTheFileUnderIt(t *testing.T) {
	inLake(t, func(l lake) {
		first := l.Create(orders)
		entry, err := l.Open(catalog.Store(&interrupted{l.Store, func() {
			l.rivalAppends(1)
			l.Check(l.Store.Delete(l.Context(), first.Location))
		}})).Load(l.Context(), orders)
		l.Check(err)
		catalogtest.Equal(l.Lake, entry.Metadata.NumSnapshots(), 1)
	})
}
