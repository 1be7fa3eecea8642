package ingest

import (
	"hash/maphash"
	"iter"
	"strings"

	"github.com/google/uuid"
)

// A mark stands for a key or a digest. To take one for another would skip a file, so it
// has 128 bits, under seeds that no input can know.
type mark [2]uint64

var markSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func markOf(text string) mark {
	return mark{maphash.String(markSeeds[0], text), maphash.String(markSeeds[1], text)}
}

// A ledgerEntry is a [ledgerRow] in so few bytes that millions fit.
type ledgerEntry struct {
	key, digest mark
	name, stamp uint64 // hashes of its name, and of its size and time
	attempt     int32  // or noAttempt
	folder      int32
}

const noAttempt = -1

type ledgerAttempt struct {
	id       uuid.UUID
	previous int32
	depth    int32 // from 1 along the line that is loaded; 0 off it
	read     bool  // and not only named by another
}

// A ledgerIndex holds what has been read of a ledger. Its zero value is empty.
type ledgerIndex struct {
	entries       []ledgerEntry
	byKey, byName chains

	attempts []ledgerAttempt
	byID     chains

	folders  []string
	folderAt map[string]int32
}

func (r *ledgerRow) nameHash() uint64 { return maphash.String(markSeeds[0], r.Name) }

func (r *ledgerRow) stamp() uint64 {
	return maphash.Comparable(markSeeds[0], [2]int64{r.Size, r.Modified})
}

// attemptOf numbers an attempt, whether or not it has been read.
func (x *ledgerIndex) attemptOf(text string) int32 {
	if text == "" {
		return noAttempt
	}
	id, err := uuid.Parse(text)
	if err != nil {
		id = uuid.NewSHA1(uuid.Nil, []byte(text))
	}
	for i := range x.byID.under(maphash.Comparable(markSeeds[0], id)) {
		if x.attempts[i].id == id {
			return i
		}
	}
	x.attempts = append(x.attempts, ledgerAttempt{id: id})
	x.byID.extend(func(i int32) uint64 { return maphash.Comparable(markSeeds[0], x.attempts[i].id) })
	return int32(len(x.attempts) - 1)
}

// addAttempt notes a row's attempt, and returns its number.
func (x *ledgerIndex) addAttempt(row *ledgerRow) int32 {
	at := x.attemptOf(row.Attempt)
	if at != noAttempt && !x.attempts[at].read {
		previous := x.attemptOf(row.Previous)
		x.attempts[at].previous, x.attempts[at].read = previous, true
	}
	return at
}

func (x *ledgerIndex) addKey(row *ledgerRow, attempt int32) {
	folder, known := x.folderAt[row.Folder]
	if !known {
		if x.folderAt == nil {
			x.folderAt = map[string]int32{}
		}
		folder, x.folders = int32(len(x.folders)), append(x.folders, strings.Clone(row.Folder))
		x.folderAt[x.folders[folder]] = folder
	}
	x.entries = append(x.entries, ledgerEntry{markOf(row.key()), markOf(row.Digest), row.nameHash(), row.stamp(), attempt, folder})
	x.byKey.extend(func(i int32) uint64 { return x.entries[i].key[0] })
	x.byName.extend(func(i int32) uint64 { return x.entries[i].name })
}

// withKey yields each time that a key was seen, loaded or not.
func (x *ledgerIndex) withKey(key mark) iter.Seq[*ledgerEntry] {
	return func(yield func(*ledgerEntry) bool) {
		for i := range x.byKey.under(key[0]) {
			if e := &x.entries[i]; e.key == key && !yield(e) {
				return
			}
		}
	}
}

// latest returns the last load of a key, or nil.
func (x *ledgerIndex) latest(key mark) (last *ledgerEntry) {
	var deepest int32
	for e := range x.withKey(key) {
		if e.attempt != noAttempt && x.attempts[e.attempt].depth > deepest {
			last, deepest = e, x.attempts[e.attempt].depth
		}
	}
	return last
}

// namesakes yields the loaded files that have the same path in their folder as file.
func (x *ledgerIndex) namesakes(file *ledgerRow) iter.Seq[*ledgerEntry] {
	return func(yield func(*ledgerEntry) bool) {
		name := file.nameHash()
		for i := range x.byName.under(name) {
			if e := &x.entries[i]; e.name == name && x.folders[e.folder] != "" && x.latest(e.key) == e && !yield(e) {
				return
			}
		}
	}
}

// chains is a hash table of the indexes of a slice, in about ten bytes for each. A link
// is an index plus one, and 0 ends a chain.
type chains struct{ heads, next []int32 }

// extend takes in the slice's next element.
func (c *chains) extend(hashOf func(i int32) uint64) {
	from := len(c.next)
	if c.next = append(c.next, 0); len(c.next) > len(c.heads) {
		c.heads, from = make([]int32, max(2*len(c.heads), 64)), 0
	}
	for i := int32(from); int(i) < len(c.next); i++ {
		head := &c.heads[hashOf(i)&uint64(len(c.heads)-1)]
		c.next[i], *head = *head, i+1
	}
}

// under yields the elements with a hash, newest first, and some others.
func (c *chains) under(hash uint64) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		if len(c.heads) == 0 {
			return
		}
		for link := c.heads[hash&uint64(len(c.heads)-1)]; link != 0 && yield(link-1); {
			link = c.next[link-1]
		}
	}
}
