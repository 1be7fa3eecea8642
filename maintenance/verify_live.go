package maintenance

import (
	"hash/maphash"

	"github.com/lakekit/lakekit/manifest"
)

// summaryTotals are the keys of a snapshot's summary that fileTotals counts.
var summaryTotals = [...]string{
	totalDataFiles: "total-data-files", totalRecords: "total-records", totalDeleteFiles: "total-delete-files",
	totalPositions: "total-position-deletes", totalEqualities: "total-equality-deletes", totalBytes: "total-files-size",
}

const (
	totalDataFiles = iota
	totalRecords
	totalDeleteFiles
	totalPositions
	totalEqualities
	totalBytes
)

type fileTotals [len(summaryTotals)]int64

func (t *fileTotals) add(f *manifest.DataFile) {
	files, rows, bytes := totalDeleteFiles, totalPositions, f.Size
	switch {
	case f.Content == manifest.Data:
		files, rows = totalDataFiles, totalRecords
	case f.Content == manifest.EqualityDeletes:
		rows = totalEqualities
	case f.IsVector():
		bytes = f.ContentSize
	}
	t[files]++
	t[rows] += f.Records
	t[totalBytes] += bytes
}

// liveFiles is the files of one snapshot.
type liveFiles struct {
	manifests map[manifestUse]*heldManifest
	files     printMap[int64] // the rows of each
}

// A liveKey is a file, or the deletion vector of a data file. Each may be live once.
type liveKey struct {
	path   string
	vector bool
}

// print could only make a false report of a duplicate, which the next run would not repeat.
func (k liveKey) fingerprint() uint64 { return maphash.Comparable(fingerprintSeed, k) }

type heldManifest struct {
	*manifest.File
	prints []uint64
	totals fileTotals
	whole  bool
}

// add reports whether the file was live already.
func (l *liveFiles) add(m *heldManifest, f *manifest.DataFile) bool {
	key := liveKey{path: f.Path}
	if f.IsVector() {
		key = liveKey{f.ReferencedDataFile, true}
	}
	id := key.fingerprint()
	m.prints = append(m.prints, id)
	m.totals.add(f)
	return l.files.put(id, f.Records)
}

// records returns the rows of a data file, if it is live.
func (l *liveFiles) records(path string) (n int64, live bool) {
	return l.files.get(liveKey{path: path}.fingerprint())
}

func (l *liveFiles) keepOnly(listed map[manifestUse]bool) {
	for use, m := range l.manifests {
		if listed[use] {
			continue
		}
		delete(l.manifests, use)
		for _, id := range m.prints {
			l.files.remove(id)
		}
	}
}
