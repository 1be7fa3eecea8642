package table

import (
	"os"

	"github.com/lakekit/lakekit/storage"
)

// A fileSet recognises its files under any spelling, and on disk through any link.
type fileSet struct {
	bySpelling map[string]string
	sizes      map[int64]bool // of the local files, so that few others are looked up
	byTime     map[int64][]localFile
}

type localFile struct {
	location string
	info     os.FileInfo
}

// statLocal returns nil for what is not a file on this machine.
func statLocal(location string) (info os.FileInfo) {
	if local, ok := storage.LocalPath(location); ok {
		info, _ = os.Stat(local)
	}
	return info
}

// find returns the set's name for a file, or "".
func (s *fileSet) find(location string, size int64) string {
	if twin := s.bySpelling[storage.Canonical(location)]; twin != "" || !s.sizes[size] {
		return twin
	}
	info := statLocal(location)
	if info == nil {
		return ""
	}
	for _, f := range s.byTime[info.ModTime().UnixNano()] {
		if os.SameFile(f.info, info) {
			return f.location
		}
	}
	return ""
}

// add returns what find would have.
func (s *fileSet) add(location string, size int64) (twin string) {
	if s.bySpelling == nil {
		*s = fileSet{map[string]string{}, map[int64]bool{}, map[int64][]localFile{}}
	}
	twin = s.find(location, size)
	s.bySpelling[storage.Canonical(location)] = location
	if info := statLocal(location); info != nil {
		at := info.ModTime().UnixNano()
		s.sizes[size], s.byTime[at] = true, append(s.byTime[at], localFile{location, info})
	}
	return twin
}
