package maintenance

import (
	"cmp"
	"hash/crc32"
	"iter"
	"slices"

	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/snapshot"
)

// A member is what choosing needs to know of a file, in so few bytes that millions fit.
type member struct {
	fingerprint      uint64
	bytes, rows, age int64
	at               int32  // its place in the order of adding
	place            int32  // its partition's, in the roster
	run              uint32 // the same for the files of a run; 0 outside one
	due              bool
}

// A roster is the files that a compaction might rewrite.
type roster struct {
	*compactionView
	members []member
	places  []rosterPlace
	placeOf map[partitionKey]int32
}

type partitionKey struct {
	specID int
	tuple  string
}

type rosterPlace struct {
	partitionKey
	name   string // unless it is too small to have a group
	oldest int64
}

// add reports whether it took a file: not a full one, unless rows are to be ordered across files.
func (r *roster) add(task *snapshot.Task, name runName, due bool) bool {
	moves := task.SpecID != r.meta.Spec().ID()
	if !due && !moves && !r.ordered() && nearlyFull(task.Size, r.target) {
		return false
	}
	m := member{fingerprint: printOf(task.Path), bytes: task.Size, rows: task.Records, age: task.SequenceNumber, at: int32(len(r.members)), due: due || moves}
	if !m.due && name.id != "" && (r.ordered() || name.target == r.target) {
		m.run = max(crc32.ChecksumIEEE([]byte(name.id)), 1)
	}
	key := partitionKey{task.SpecID, task.Partition.Key()}
	var known bool
	if m.place, known = r.placeOf[key]; !known {
		m.place = int32(len(r.places))
		r.placeOf[key], r.places = m.place, append(r.places, rosterPlace{partitionKey: key, oldest: m.age})
	}
	place := &r.places[m.place]
	if place.oldest = min(place.oldest, m.age); place.name == "" && !moves && (known || due) {
		place.name = partition.Path(r.meta.Spec(), r.meta.Schema(), task.Partition)
	}
	r.members = append(r.members, m)
	return true
}

func (v *compactionView) newRoster() *roster {
	return &roster{compactionView: v, placeOf: map[partitionKey]int32{}}
}

// moves reports whether a file is of an earlier spec.
func (r *roster) moves(m member) bool { return r.places[m.place].specID != r.meta.Spec().ID() }

// sort brings each partition's files together, oldest first. Those that move come before
// the others, and by partition, since neighbours tend to share their new ones.
func (r *roster) sort() {
	slices.SortFunc(r.members, func(a, b member) int {
		x, y := &r.places[a.place], &r.places[b.place]
		switch {
		case x == y:
			return cmp.Or(cmp.Compare(a.age, b.age), cmp.Compare(a.at, b.at))
		case r.moves(a) && r.moves(b):
			return cmp.Or(cmp.Compare(x.specID, y.specID), cmp.Compare(x.tuple, y.tuple))
		case r.moves(a):
			return -1
		case r.moves(b):
			return 1
		}
		return cmp.Or(cmp.Compare(x.oldest, y.oldest), cmp.Compare(a.place, b.place))
	})
}

// shares cuts the sorted members into runs of up to most, and a partition only if it has
// more. With each comes whether it goes on with the partition of the one before.
func (r *roster) shares(most int) iter.Seq2[[]member, bool] {
	return func(yield func([]member, bool) bool) {
		for rest, continues := r.members, false; len(rest) > 0; {
			n := min(len(rest), most)
			cuts := n < len(rest) && rest[n].place == rest[0].place
			for !cuts && n < len(rest) && rest[n].place == rest[n-1].place {
				n--
			}
			if !yield(rest[:n], continues) {
				return
			}
			rest, continues = rest[n:], cuts
		}
	}
}
