package maintenance

import (
	"cmp"
	"slices"

	"github.com/lakekit/lakekit/snapshot"
)

const (
	packGroupBytes, sortGroupBytes = 1 << 30, 16 << 30
	// maxGroupFiles bounds a group, and a commit, of files too small for their bytes to.
	maxGroupFiles = 5000
	// A file under 1/tinyPart of the target size is always worth merging.
	tinyPart = 512
)

// A pile is files that are rewritten together or not at all: one file, or a run.
type pile struct {
	members []member
	bytes   int64
	due     bool
	chosen  bool
}

func (v *compactionView) groupBytes() int64 {
	byDefault := int64(packGroupBytes)
	if v.ordered() {
		byDefault = sortGroupBytes
	}
	return cmp.Or(v.GroupBytes, max(byDefault, 2*v.target))
}

// groups returns the work that is left among the files in view.
func (v *compactionView) groups() []CompactionGroup {
	r, tasks := v.newRoster(), []*snapshot.Task(nil)
	for i := range v.tasks {
		task := &v.tasks[i]
		if in := v.inputs[printOf(task.Path)]; in.losses < maxLosses && r.add(task, parseRunName(task.Path), in.due) {
			tasks = append(tasks, task)
		}
	}
	r.sort()
	return r.groups(r.members, func(g *CompactionGroup, m member) { g.tasks = append(g.tasks, *tasks[m.at]) })
}

// groups divides some sorted members, and tells join of each that it puts in a group.
// A group either has a file that is due or makes one pile of several, so doing them comes
// to an end.
func (r *roster) groups(members []member, join func(*CompactionGroup, member)) (groups []CompactionGroup) {
	for len(members) > 0 {
		first := members[0]
		moving, n := r.moves(first), 1
		for n < len(members) && (members[n].place == first.place || moving && r.moves(members[n])) {
			n++
		}
		blank := CompactionGroup{Partition: r.places[first.place].name, OldSpec: moving}
		groups, members = append(groups, r.pack(r.choose(pilesOf(members[:n])), blank, join)...), members[n:]
	}
	return groups
}

// pilesOf keeps the order of its members.
func pilesOf(members []member) []*pile {
	var piles []*pile
	runs := map[uint32]*pile{}
	for _, m := range members {
		p := runs[m.run]
		if p == nil {
			p = &pile{due: m.due}
			piles = append(piles, p)
		}
		if p.members, p.bytes = append(p.members, m), p.bytes+m.bytes; m.run != 0 {
			runs[m.run] = p
		}
	}
	return piles
}

func nearlyFull(size, limit int64) bool { return size >= limit-limit/4 }

// choose returns the piles that are due, and those of the others that are worth merging.
// A pile joins smaller ones only if it thereby grows by half, so a row is rewritten a
// number of times that is the logarithm of its file's size, however often this runs.
func (v *compactionView) choose(piles []*pile) []*pile {
	full := v.target
	if v.ordered() {
		full = v.groupBytes()
	}
	var smaller int64
	var optional []*pile
	anyDue := false
	for _, p := range piles {
		if p.due {
			p.chosen, anyDue, smaller = true, true, smaller+p.bytes
		} else if !nearlyFull(p.bytes, full) {
			optional = append(optional, p)
		}
	}
	slices.SortStableFunc(optional, func(a, b *pile) int { return cmp.Compare(a.bytes, b.bytes) })
	joining := 0
	for i, p := range optional {
		if v.Full || p.bytes <= max(2*smaller, v.target/tinyPart) {
			joining = i + 1
		}
		smaller += p.bytes
	}
	if anyDue || joining >= v.MinFiles {
		for _, p := range optional[:joining] {
			p.chosen = true
		}
	}
	return slices.DeleteFunc(piles, func(p *pile) bool { return !p.chosen })
}

// pack cuts piles into groups like blank. It keeps their order, since rows that came
// together are usually read together.
func (v *compactionView) pack(piles []*pile, blank CompactionGroup, join func(*CompactionGroup, member)) (groups []CompactionGroup) {
	for len(piles) > 0 {
		g, n := blank, 0
		for ; n < len(piles) && g.Bytes < v.groupBytes() && (v.ordered() || g.Files < maxGroupFiles); n++ {
			g.Files, g.Bytes = g.Files+len(piles[n].members), g.Bytes+piles[n].bytes
		}
		if n > 1 || piles[0].due {
			for _, p := range piles[:n] {
				for _, m := range p.members {
					g.Rows += m.rows
					join(&g, m)
				}
			}
			groups = append(groups, g)
		}
		piles = piles[n:]
	}
	return groups
}
