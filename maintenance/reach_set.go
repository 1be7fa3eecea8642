package maintenance

import (
	"encoding/binary"
	"hash/maphash"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/storage"
)

// places tells where locations really are: under any spelling, and on local disk
// through any link to a folder. It is not safe for concurrent use.
type places struct {
	folders map[string]string
}

// maxFoldersKnown bounds memory where each file has a folder of its own.
const maxFoldersKnown = 1 << 16

// folder returns the real place of a folder, ending in a slash.
func (p *places) folder(location string) string {
	place, known := p.folders[location]
	if known {
		return place
	}
	place = strings.TrimSuffix(storage.Place(location), "/") + "/"
	if p.folders == nil || len(p.folders) == maxFoldersKnown {
		p.folders = map[string]string{}
	}
	p.folders[strings.Clone(location)] = place
	return place
}

// file returns the real place of a file's folder, and its name.
func (p *places) file(location string) (folder, name string) {
	cut := strings.LastIndexAny(location, "/"+string(filepath.Separator)) + 1
	return p.folder(location[:cut]), location[cut:]
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint is the same for all locations of one file.
func (p *places) fingerprint(location string) uint64 {
	folder, name := p.file(location)
	if inAzure, ok := strings.CutPrefix(folder, "abfs:/"); ok { // where the account may be left to the settings
		authority, path, _ := strings.Cut(inAzure, "/")
		container, _, _ := strings.Cut(authority, "@")
		folder = "abfs:/" + container + "/" + path
	}
	return maphash.Comparable(fingerprintSeed, [2]string{folder, name})
}

// A fileSet recognises files under any spelling, in eight bytes for each. Once in
// about 2^64 comparisons it claims a file that it was not given, so it may say what to
// keep, but never what to delete. It is not safe for concurrent use.
type fileSet struct {
	places
	prints []uint64
	sorted int // this many are in order, without repeats
}

func (s *fileSet) add(location string) {
	if n := len(s.prints); n == cap(s.prints) && n >= 2*s.sorted {
		s.settle() // many manifests repeat the same files
	}
	s.prints = append(s.prints, s.fingerprint(location))
}

// has is quick unless it alternates with add.
func (s *fileSet) has(location string) bool {
	_, found := s.index(location)
	return found
}

func (s *fileSet) len() int {
	s.settle()
	return len(s.prints)
}

// index numbers the set's files from 0, and holds until the next add.
func (s *fileSet) index(location string) (i int, found bool) {
	s.settle()
	return slices.BinarySearch(s.prints, s.fingerprint(location))
}

func (s *fileSet) settle() {
	if s.sorted < len(s.prints) {
		slices.Sort(s.prints)
		s.prints = slices.Compact(s.prints)
		s.sorted = len(s.prints)
	}
}

// A fileList holds files in order, each as what its location adds to the one before,
// so that millions fit in the memory budget.
type fileList struct {
	pages [][]byte
	kinds []FileKind
	last  []byte
	count int
}

const fileListPage = 64 << 10

func (l *fileList) add(f File) {
	shared := 0
	for shared < min(len(l.last), len(f.Location)) && l.last[shared] == f.Location[shared] {
		shared++
	}
	kind := slices.Index(l.kinds, f.Kind)
	if kind < 0 {
		kind, l.kinds = len(l.kinds), append(l.kinds, f.Kind)
	}
	rest := f.Location[shared:]
	if n := len(l.pages); n == 0 || len(l.pages[n-1])+len(rest)+4*binary.MaxVarintLen64 > fileListPage {
		l.pages = append(l.pages, make([]byte, 0, fileListPage))
	}
	page := &l.pages[len(l.pages)-1]
	for _, n := range [...]int64{int64(kind), f.Size, int64(shared), int64(len(rest))} {
		*page = binary.AppendVarint(*page, n)
	}
	*page = append(*page, rest...)
	l.last = append(l.last[:shared], rest...)
	l.count++
}

func (l *fileList) all() iter.Seq[File] {
	return func(yield func(File) bool) {
		var location []byte
		for _, page := range l.pages {
			next := func() int64 {
				n, width := binary.Varint(page)
				page = page[width:]
				return n
			}
			for len(page) > 0 {
				kind, size, shared, length := next(), next(), next(), next()
				location, page = append(location[:shared], page[:length]...), page[length:]
				if !yield(File{string(location), l.kinds[kind], size}) {
					return
				}
			}
		}
	}
}
