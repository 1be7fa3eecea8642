package simulation

import (
	"cmp"
	"math"
	"slices"

	gocmp "github.com/google/go-cmp/cmp"
)

// checkSerialOrder finds for each version the operations that made it, and then
// accounts for those that made none.
func (l *lake) checkSerialOrder() {
	// Of two that would do the same, credit the one that must have, and ended first.
	unplaced := slices.DeleteFunc(slices.Clone(l.records), func(r *record) bool { return r.outcome == refused || r.outcome == resolvedNot })
	slices.SortStableFunc(unplaced, func(a, b *record) int { return cmp.Compare(a.last, b.last) })

	for n := 1; n < len(l.versions); n++ {
		before, after := l.versions[n-1].model, l.versions[n].model
		underWay := slices.DeleteFunc(slices.Clone(unplaced), func(r *record) bool {
			// After a rollback, the same rows can come again in another snapshot.
			_, old := before.snapshots[r.snapshot]
			_, made := after.snapshots[r.snapshot]
			return n <= r.first || n > r.last || r.snapshot != 0 && (old || !made)
		})
		// A rollback may lead to the same rows as the operation that named the snapshot.
		slices.SortStableFunc(underWay, func(a, b *record) int { return cmp.Compare(min(b.snapshot, 1), min(a.snapshot, 1)) })
		made, nearest := approach(before, underWay, after.distance)
		if after.distance(nearest) > 0 {
			nearest.past = after.past
			l.Errorf("no operations under way explain version %d; -nearest model +table:\n%s",
				n, gocmp.Diff(nearest, after, gocmp.AllowUnexported(model{}, past{}, branch{}, position{})))
			return
		}
		l.checkNewSnapshots(n, made)
		unplaced = slices.DeleteFunc(unplaced, func(r *record) bool { return slices.Contains(made, r) })
	}
	for _, r := range unplaced {
		if r.last == math.MaxInt { // nobody was told anything
			continue
		}
		if !slices.ContainsFunc(l.versions[r.first:r.last+1], func(v version) bool {
			m, agrees := r.applyTo(v.model)
			return agrees && r.snapshot == 0 && m.distance(v.model) == 0
		}) {
			l.Errorf("nothing in versions %d to %d agrees with %v", r.first, r.last, r)
		}
	}
}

// applyTo returns the model after the operation, and whether its client was told
// nothing else than the model says.
func (r *record) applyTo(m *model) (_ *model, agrees bool) {
	m = m.clone()
	answer := r.op.apply(m)
	return m, r.outcome != acknowledged || answer == r.answer
}

// approach applies operations to m one by one, for as long as that brings it nearer
// to a goal. No search is needed, as those that share a commit are independent.
func approach(m *model, candidates []*record, distance func(*model) int) (applied []*record, reached *model) {
	for least := distance(m); least > 0; {
		var best *record
		from := m
		for _, r := range candidates {
			if next, agrees := r.applyTo(from); agrees && !slices.Contains(applied, r) {
				if d := distance(next); d < least {
					best, m, least = r, next, d
				}
			}
		}
		if best == nil {
			break
		}
		applied = append(applied, best)
	}
	return applied, m.clone()
}

// checkNewSnapshots looks inside a commit, which may have made several snapshots.
// Each must hold whole operations, and each operation be in the one that it named.
func (l *lake) checkNewSnapshots(n int, made []*record) {
	before, after := l.versions[n-1].model, l.versions[n].model
	holds := map[int64][]*record{}
	// Another branch may have had the same rows all along.
	changed := map[string]bool{}
	for name, b := range after.branches {
		if differences(b.rows, before.branches[name].rows) > 0 {
			changed[name] = true
		}
	}
	for id, held := range after.snapshots {
		if _, old := before.snapshots[id]; old {
			continue
		}
		distance := func(m *model) int {
			least := math.MaxInt
			for name, b := range m.branches {
				if len(changed) == 0 || changed[name] {
					least = min(least, differences(b.rows, held))
				}
			}
			return least
		}
		var nearest *model
		if holds[id], nearest = approach(before, made, distance); distance(nearest) > 0 && !isReplay(held, made, before) {
			l.Errorf("a snapshot of version %d holds part of an operation: %v", n, held)
		}
	}
	for _, r := range made {
		if r.snapshot != 0 && !slices.Contains(holds[r.snapshot], r) {
			l.Errorf("%v is in version %d, but not in the snapshot that it named", r, n)
		}
	}
}
