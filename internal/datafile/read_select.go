package datafile

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// Positions is a set of rows of one file, counted from 0.
type Positions = roaring64.Bitmap

// selection is rows of a row group: all of a span, or some of them.
type selection struct {
	span
	// picks, unless nil, are the chosen rows in order, counted from the start.
	picks []int32
	// ahead is set if the picks have few gaps. It says of each how many rows are
	// picked from there to the next gap.
	ahead []int32
}

// longRun is the mean length from which runs of rows are best copied whole.
const longRun = 12

func (s selection) count() int {
	if s.picks != nil {
		return len(s.picks)
	}
	return int(s.len())
}

// within returns the part of s that lies in rows. Its picks still count from
// the start of s.
func (s selection) within(rows span) selection {
	part := selection{span: span{max(s.start, rows.start), min(s.end, rows.end)}}
	if s.picks != nil {
		from, _ := slices.BinarySearch(s.picks, int32(part.start-s.start))
		to, _ := slices.BinarySearch(s.picks, int32(part.end-s.start))
		if part.picks = s.picks[from:to]; s.ahead != nil {
			part.ahead = s.ahead[from:to]
		}
	}
	return part
}

// free gives back the pooled buffers of a selection, but not of a part of one.
func (s *selection) free() {
	putInts(s.picks)
	putInts(s.ahead)
	s.picks, s.ahead = nil, nil
}

// pick replaces the picks with a pooled buffer, which it takes over.
func (s *selection) pick(picks []int32) {
	s.free()
	gaps := int(s.len()) - len(picks)
	if gaps == 0 {
		putInts(picks)
		return
	}
	if s.picks = picks; gaps*longRun > len(picks) {
		return
	}
	ahead, run, next := getInts(len(picks)), int32(0), int32(0)
	for i, row := range slices.Backward(picks) {
		if row+1 != next {
			run = 0
		}
		run, next = run+1, row
		ahead[i] = run
	}
	s.ahead = ahead
}

// narrow keeps some of the selected rows, which are given by their places among them.
func (s *selection) narrow(kept []int32) {
	if len(kept) == s.count() {
		return
	}
	picks := getInts(len(kept))[:len(kept)]
	copy(picks, kept)
	if s.picks != nil {
		for i, place := range kept {
			picks[i] = s.picks[place]
		}
	}
	s.pick(picks)
}

// limit restricts the file to some positions, and skips the row groups that have none.
func (f *File) limit(only, except *Positions) {
	if f.only, f.except = only, except; only == nil && except == nil {
		return
	}
	var position int64
	for g := range f.runs {
		rows := spanOf(position, f.footer.RowGroups[g].Rows)
		if len(f.runs[g]) > 0 && (only != nil && countIn(only, rows) == 0 || except != nil && countIn(except, rows) == rows.len()) {
			f.runs[g] = nil
			f.stats.RowGroupsSkipped++
		}
		position = rows.end
	}
}

// countIn counts the positions in a span that is not empty.
func countIn(set *Positions, rows span) int64 {
	n := set.Rank(uint64(rows.end - 1))
	if rows.start > 0 {
		n -= set.Rank(uint64(rows.start - 1))
	}
	return int64(n)
}

// offsetsIn returns the positions in a span, counted from its start, in a pooled buffer.
func offsetsIn(set *Positions, rows span) []int32 {
	offsets := getInts(int(countIn(set, rows)))
	it := set.Iterator()
	it.AdvanceIfNeeded(uint64(rows.start))
	for i := range offsets {
		offsets[i] = int32(int64(it.Next()) - rows.start)
	}
	return offsets
}

// selectLive narrows a whole span, of the row group that starts at a position, to
// the rows within the file's limits. It returns how many rows Except took away.
func (f *File) selectLive(s *selection, position int64) (deleted int64) {
	rows := spanOf(position+s.start, s.len())
	if f.only != nil {
		s.pick(offsetsIn(f.only, rows))
	}
	if f.except == nil || s.count() == 0 {
		return 0
	}
	before, gone := s.count(), offsetsIn(f.except, rows)
	defer putInts(gone)
	switch {
	case len(gone) == 0:
	case s.picks == nil:
		s.pick(complement(gone, before))
	default:
		s.pick(slices.DeleteFunc(append(getInts(before)[:0], s.picks...), func(row int32) bool {
			_, found := slices.BinarySearch(gone, row)
			return found
		}))
	}
	return int64(before - s.count())
}

// complement returns the rows below n that are not among some, in a pooled buffer.
func complement(some []int32, n int) []int32 {
	others, done := getInts(n-len(some)), 0
	for skipped := 0; skipped <= len(some); skipped++ {
		end := len(others)
		if skipped < len(some) {
			end = int(some[skipped]) - skipped
		}
		for i := done; i < end; i++ {
			others[i] = int32(i + skipped)
		}
		done = end
	}
	return others
}
