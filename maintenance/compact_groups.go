package maintenance

import (
	"cmp"
	"slices"

	"github.com/lakekit/lakekit/partition"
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
	tasks  []snapshot.Task
	bytes  int64
	due    bool
	chosen bool
}

func (v *compactionView) groupBytes() int64 {
	byDefault := int64(packGroupBytes)
	if v.ordered() {
		byDefault = sortGroupBytes
	}
	return cmp.Or(v.GroupBytes, max(byDefault, 2*v.target))
}

// groups returns the work that is left. Each group either has a file that is due or
// makes one pile of several, so doing them comes to an end.
func (v *compactionView) groups() []CompactionGroup {
	var moving []*pile
	var keys []string
	byPartition := map[string][]snapshot.Task{}
	for _, task := range v.tasks {
		switch in, known := v.inputs[task.Path]; {
		case !known || in.losses >= maxLosses:
		case task.SpecID != v.meta.Spec().ID():
			moving = append(moving, &pile{tasks: []snapshot.Task{task}, bytes: task.Size, due: true})
		default:
			key := task.Partition.Key()
			if byPartition[key] == nil {
				keys = append(keys, key)
			}
			byPartition[key] = append(byPartition[key], task)
		}
	}
	// Files of one old partition tend to share their new ones.
	slices.SortStableFunc(moving, func(a, b *pile) int {
		x, y := &a.tasks[0], &b.tasks[0]
		return cmp.Or(cmp.Compare(x.SpecID, y.SpecID), cmp.Compare(x.Partition.Key(), y.Partition.Key()))
	})
	groups := v.pack(moving, CompactionGroup{OldSpec: true})
	for _, key := range keys {
		tasks := byPartition[key]
		if chosen := v.choose(v.piles(tasks)); len(chosen) > 0 {
			groups = append(groups, v.pack(chosen, CompactionGroup{Partition: partition.Path(v.meta.Spec(), v.meta.Schema(), tasks[0].Partition)})...)
		}
	}
	return groups
}

// piles returns those of one partition, oldest first. Unless rows are to be ordered
// across files, it leaves out the files that are full.
func (v *compactionView) piles(tasks []snapshot.Task) []*pile {
	var piles []*pile
	runs := map[string]*pile{}
	for _, task := range tasks {
		due, name := v.inputs[task.Path].due, parseRunName(task.Path)
		if !due && !v.ordered() && nearlyFull(task.Size, v.target) {
			continue
		}
		inRun := !due && name.id != "" && (v.ordered() || name.target == v.target)
		p := runs[name.id]
		if p == nil || !inRun {
			p = &pile{due: due}
			piles = append(piles, p)
		}
		if p.tasks, p.bytes = append(p.tasks, task), p.bytes+task.Size; inRun {
			runs[name.id] = p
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
func (v *compactionView) pack(piles []*pile, blank CompactionGroup) (groups []CompactionGroup) {
	for len(piles) > 0 {
		g, n := blank, 0
		for ; n < len(piles) && g.Bytes < v.groupBytes() && (v.ordered() || g.Files < maxGroupFiles); n++ {
			for _, task := range piles[n].tasks {
				g.tasks, g.Files, g.Bytes, g.Rows = append(g.tasks, task), g.Files+1, g.Bytes+task.Size, g.Rows+task.Records
			}
		}
		if n > 1 || piles[0].due {
			groups = append(groups, g)
		}
		piles = piles[n:]
	}
	return groups
}
