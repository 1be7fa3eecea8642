package table_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

var undoSeeds = flag.Uint64("undo.seeds", 3, "how many seeds the models of revert and publish run in each mode")

// A ledger models a table "id, v" whose key is id.
type ledger map[int]int

func (m ledger) lines() (lines []string) {
	for id, v := range m {
		lines = append(lines, fmt.Sprint(id, "|", v))
	}
	return lines
}

// differences returns the IDs whose rows differ in another state.
func (m ledger) differences(other ledger) map[int]bool {
	ids := map[int]bool{}
	for _, state := range []ledger{m, other} {
		for id := range state {
			if m[id] != other[id] { // no value is 0
				ids[id] = true
			}
		}
	}
	return ids
}

// A stroke is a write, to a table and to its model.
type stroke struct {
	name     string
	write    func(tb tbl) table.Commit
	model    func(m ledger)
	matches  func(id int) bool // by its filter or keys
	replaces bool
}

// randomStroke writes the value v, which no row has had. It appends only IDs
// that no other stroke inserts.
func randomStroke(r *rand.Rand, v int) stroke {
	const spread = 40
	from := r.IntN(spread)
	to := from + 1 + r.IntN(4)
	where := fmt.Sprintf("id >= %d and id < %d", 100*from, 100*to)
	s := stroke{matches: func(id int) bool { return id >= 100*from && id < 100*to }}
	rows := ledger{100 * from: v, 100*(to-1) + 50: v}
	insert := func(m ledger) { maps.Copy(m, rows) }
	remove := func(m ledger) { maps.DeleteFunc(m, func(id, _ int) bool { return s.matches(id) }) }
	switch r.IntN(5) {
	case 0:
		rows = ledger{100*from + v: v, 100*to + v: v}
		s.name, s.model, s.write = fmt.Sprint("append ", rows), insert, func(tb tbl) table.Commit { return tb.Add(rows.lines()...) }
		s.matches = func(int) bool { return false }
	case 1:
		s.name, s.model, s.write = "delete "+where, remove, func(tb tbl) table.Commit { return tb.delete(where) }
	case 2:
		s.name, s.write = "update "+where, func(tb tbl) table.Commit { return tb.update(table.Set{"v": v}, where) }
		s.model = func(m ledger) {
			for id := range m {
				if s.matches(id) {
					m[id] = v
				}
			}
		}
	case 3:
		s.name, s.write = "overwrite "+where, func(tb tbl) table.Commit { return tb.overwrite(table.Where(where), rows.lines()...) }
		s.model, s.replaces = func(m ledger) { remove(m); insert(m) }, true
	default:
		s.name, s.model, s.matches = fmt.Sprint("upsert ", rows), insert, func(id int) bool { return rows[id] != 0 }
		s.write = func(tb tbl) table.Commit {
			return must(tb.Upsert(tb.T.Context(), headed("id|v", rows.lines()...), table.Merge{}))(tb.T)
		}
	}
	return s
}

// A deed is a commit as the model knows it.
type deed struct {
	stroke
	table.Commit
	before  ledger
	changed map[int]bool
}

// do makes a stroke, and returns nil if it changed nothing.
func (m ledger) do(tb tbl, s stroke) *deed {
	tb.T.Log(s.name)
	d := &deed{stroke: s, before: maps.Clone(m), Commit: s.write(tb)}
	if s.model(m); d.SnapshotID == 0 {
		return nil
	}
	d.changed = m.differences(d.before)
	return d
}

func (d *deed) changedAny(test func(id int) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(d.changed)), test)
}

// eachSeed gives run a table with some rows, and checks that it saw both outcomes.
func eachSeed(t *testing.T, run func(r *rand.Rand, l lake, tb tbl, m ledger, outcome func(refused bool))) {
	outcomes, first := map[bool]int{}, uint64(0)
	inEachMode(t, func(t *testing.T, layout table.Option) {
		for seed := first; seed < first+*undoSeeds; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				l, m := newLake(t, inMemory()), ledger{}
				tb := l.create("a.t", "id int not null, v int", layout)
				tb.alter(table.SetKey("id"))
				for id := 0; id < 4000; id += 100 {
					m[id] = 1
				}
				tb.Add(m.lines()...)
				tb.alter(table.SetPartitioning([]string{"bucket(2, id)", "truncate(2000, id)", "v"}[seed%3]))
				run(rand.New(rand.NewPCG(seed, 0)), l, tb, m, func(refused bool) { outcomes[refused]++ })
			})
		}
		first += *undoSeeds
	})
	if t.Log(outcomes); len(outcomes) < 2 {
		t.Errorf("the runs had only one outcome; refused: %v", outcomes)
	}
}

func TestRevertFollowsAModel(t *testing.T) {
	eachSeed(t, func(r *rand.Rand, l lake, tb tbl, m ledger, outcome func(bool)) {
		var standing []*deed
		for v := 2; v < 32; v++ {
			switch choice := r.IntN(8); {
			case choice == 0:
				l.compactBranch(tb, metadata.Main)
			case choice > 2 || len(standing) == 0:
				if d := m.do(tb, randomStroke(r, v)); d != nil {
					standing = append(standing, d)
				}
			default:
				at := r.IntN(len(standing))
				target := standing[at]
				var inTheWay []table.Commit
				for _, d := range slices.Backward(standing[at+1:]) {
					if target.changedAny(func(id int) bool { return d.changed[id] || d.replaces && d.matches(id) }) {
						inTheWay = append(inTheWay, d.Commit)
					}
				}
				tb.T.Log("revert", target.name)
				if outcome(inTheWay != nil); inTheWay != nil {
					tb.expectRefusalAmong(target.Commit, inTheWay)
					continue
				}
				tb.revert(target.Commit)
				for id := range target.changed {
					if m[id] = target.before[id]; m[id] == 0 {
						delete(m, id)
					}
				}
				if standing = slices.Delete(standing, at, at+1); !tb.revert(target.Commit).Repeat {
					tb.T.Error("a second revert was no repeat")
				}
			}
			tb.Expect(everything, m.lines()...)
		}
		if total := must(tb.History(tb.T.Context()))(tb.T)[0].TotalRows; total != int64(len(m)) {
			tb.T.Errorf("history counts %d rows of %d", total, len(m))
		}
	})
}

// expectRefusalAmong wants the oldest of some commits named, and no commit but those.
// A later one may have changed only what the oldest made of the rows.
func (tb tbl) expectRefusalAmong(c table.Commit, inTheWay []table.Commit) {
	tb.T.Helper()
	_, err := tb.Revert(tb.T.Context(), c.SnapshotID)
	conflict, ok := errors.AsType[*table.RowConflictError](err)
	if !ok {
		tb.T.Fatalf("got %v, want a conflict with %v", err, inTheWay)
	}
	named := snapshotIDs(conflict.Commits)
	if !slices.Contains(named, inTheWay[len(inTheWay)-1].SnapshotID) || slices.ContainsFunc(named, func(id int64) bool {
		return !slices.ContainsFunc(inTheWay, func(c table.Commit) bool { return c.SnapshotID == id })
	}) {
		tb.T.Errorf("got %v, want a conflict with %v", err, inTheWay)
	}
}

func TestPublishFollowsAModel(t *testing.T) {
	eachSeed(t, func(r *rand.Rand, l lake, tb tbl, m ledger, outcome func(bool)) {
		for v := 2; v < 32; {
			must(tb.CreateBranch(tb.T.Context(), table.Ref{Name: "dev", Replace: true}))(tb.T)
			dev, onBranch := l.open("a.t", onDev), maps.Clone(m)
			var ours, theirs []*deed
			for range 6 {
				if v++; r.IntN(4) == 0 {
					l.compactBranch(tb, []string{metadata.Main, "dev"}[r.IntN(2)])
				}
				if r.IntN(2) == 0 {
					ours = append(ours, onBranch.do(dev, randomStroke(r, v)))
				} else {
					theirs = append(theirs, m.do(tb, randomStroke(r, v)))
				}
			}
			clash := false
			for _, b := range ours {
				for _, d := range theirs {
					clash = clash || b != nil && d != nil && (d.changedAny(b.matches) || d.replaces && b.changedAny(d.matches))
				}
			}
			_, err := tb.Publish(tb.T.Context(), "dev")
			_, refused := errors.AsType[*table.RowConflictError](err)
			if outcome(refused); refused != clash || !refused && err != nil {
				tb.T.Fatalf("got %v, but the model's conflict is %t", err, clash)
			}
			for _, b := range ours {
				if b != nil && !refused {
					b.model(m) // as if it ran after all of main's
				}
			}
			tb.Expect(everything, m.lines()...)
		}
	})
}
