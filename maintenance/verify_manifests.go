package maintenance

import (
	"context"
	"hash/maphash"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// A manifestUse is a manifest with what one list says of it. Another list that says
// otherwise has it checked again.
type manifestUse struct {
	path                                    string
	length, sequence, minSequence, firstRow int64
	added, existing, deleted                manifest.Count
	specID                                  int
	deletes                                 bool
	partitions                              uint64
}

var summarySeed = maphash.MakeSeed()

func useOf(m *manifest.File) manifestUse {
	use := manifestUse{
		path: m.Path, length: m.Length, sequence: m.SequenceNumber, minSequence: m.MinSequenceNumber, firstRow: manifest.Unknown,
		added: m.Added, existing: m.Existing, deleted: m.Deleted, specID: m.SpecID, deletes: m.Deletes,
	}
	if m.FirstRowID != nil {
		use.firstRow = *m.FirstRowID
	}
	var h maphash.Hash
	h.SetSeed(summarySeed)
	for _, s := range m.Partitions {
		maphash.WriteComparable(&h, [2]bool{s.NoNulls, s.NoNaNs})
		hashValues(&h, s.Lower, s.Upper)
	}
	use.partitions = h.Sum64()
	return use
}

func hashValues(h *maphash.Hash, values ...schema.Value) {
	for _, v := range values {
		maphash.WriteComparable(h, len(v))
		maphash.WriteComparable(h, v == nil)
		_, _ = h.Write(v) // it never fails
	}
}

// A manifestRead is the live files of a manifest.
type manifestRead struct {
	use   manifestUse
	files []manifest.DataFile
	whole bool // it was read to its end
}

// readManifest checks a manifest against what its list says.
func (v *verifier) readManifest(ctx context.Context, s suspect, m *manifest.File) (*manifestRead, error) {
	read := &manifestRead{use: useOf(m)}
	data, err := storage.ReadAll(ctx, v.files, m.Path, manifest.MaxFileBytes)
	if err != nil {
		return read, s.blame(err)
	}
	var types []schema.Type
	r, err := manifest.Open(*m, data, func(id int) (*partition.Spec, []schema.Type, error) {
		spec, err := v.meta.SpecByID(id)
		if err == nil {
			types, err = v.meta.PartitionTypes(id)
		}
		return spec, types, err
	})
	if err != nil {
		return read, s.blame(err)
	}
	var counts [manifest.Deleted + 1]manifest.Count
	for e, err := range r.Entries() {
		if err != nil {
			return read, s.blame(err)
		}
		counts[e.Status].Files++
		counts[e.Status].Rows += e.File.Records
		if e.Status == manifest.Deleted {
			continue
		}
		s.checkEntry(m, &e)
		if r.Lossless() && !m.MayHold(e.File.Partition, types) {
			s.fault(FaultPartition, "the partition of %s is outside the range that the manifest list gives", e.File.Path)
		}
		if !v.ReadData {
			e.File.Metrics = nil
		}
		read.files = append(read.files, e.File)
	}
	for status, stated := range [...]manifest.Count{manifest.Existing: m.Existing, manifest.Added: m.Added, manifest.Deleted: m.Deleted} {
		if found := counts[status]; found != stated {
			s.fault(FaultCount, "its %s entries are %d files of %d rows, but the manifest list says %d of %d",
				[...]string{"existing", "added", "deleted"}[status], found.Files, found.Rows, stated.Files, stated.Rows)
		}
	}
	if read.whole = true; int64(len(data)) != m.Length {
		// Tools that move tables rewrite the paths in manifests, and leave the old length.
		s.warn(FaultSize, "it has %d bytes, but the manifest list says %d", len(data), m.Length)
	}
	return read, nil
}

func (s suspect) checkEntry(m *manifest.File, e *manifest.Entry) {
	switch newest := max(e.SequenceNumber, e.FileSequenceNumber); {
	case newest > m.SequenceNumber:
		s.fault(FaultSequence, "%s has sequence number %d, past its manifest's %d", e.File.Path, newest, m.SequenceNumber)
	case e.SequenceNumber < m.MinSequenceNumber:
		s.fault(FaultSequence, "%s has sequence number %d, but the manifest list says that none is below %d", e.File.Path, e.SequenceNumber, m.MinSequenceNumber)
	}
}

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
	files     map[liveKey]liveFile
}

// A liveKey is a file, or the deletion vector of a data file. Each may be live once.
type liveKey struct {
	path   string
	vector bool
}

type liveFile struct{ times, records int64 }

type heldManifest struct {
	keys   []liveKey
	totals fileTotals
	whole  bool
}

func newLiveFiles() liveFiles {
	return liveFiles{map[manifestUse]*heldManifest{}, map[liveKey]liveFile{}}
}

// add reports whether the file was live already.
func (l liveFiles) add(m *heldManifest, f *manifest.DataFile) bool {
	key := liveKey{path: f.Path}
	if f.IsVector() {
		key = liveKey{f.ReferencedDataFile, true}
	}
	m.keys = append(m.keys, key)
	m.totals.add(f)
	times := l.files[key].times + 1
	l.files[key] = liveFile{times, f.Records}
	return times > 1
}

func (l liveFiles) keepOnly(listed map[manifestUse]bool) {
	for use, m := range l.manifests {
		if listed[use] {
			continue
		}
		delete(l.manifests, use)
		for _, key := range m.keys {
			if f := l.files[key]; f.times > 1 {
				l.files[key] = liveFile{f.times - 1, f.records}
			} else {
				delete(l.files, key)
			}
		}
	}
}
