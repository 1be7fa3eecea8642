package maintenance

import (
	"cmp"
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

// filesAtOnce is how many of a manifest's files are held with all their fields.
const filesAtOnce = 4096

// readManifest checks a manifest against what its list says, and hands its live files to
// take, a few at a time. It reports whether it read to the end.
func (v *verifier) readManifest(ctx context.Context, s suspect, m *manifest.File, take func([]manifest.DataFile) error) (whole bool, _ error) {
	data, err := storage.ReadAll(ctx, v.files, m.Path, manifest.MaxFileBytes)
	if err != nil {
		return false, s.blame(err)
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
		return false, s.blame(err)
	}
	var files []manifest.DataFile
	var counts [manifest.Deleted + 1]manifest.Count
	for e, err := range r.Entries() {
		if err != nil {
			return false, cmp.Or(s.blame(err), take(files))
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
		if files = append(files, e.File); len(files) == filesAtOnce {
			if err := take(files); err != nil {
				return false, err
			}
			files = make([]manifest.DataFile, 0, filesAtOnce)
		}
	}
	for status, stated := range [...]manifest.Count{manifest.Existing: m.Existing, manifest.Added: m.Added, manifest.Deleted: m.Deleted} {
		if found := counts[status]; found != stated {
			s.fault(FaultCount, "its %s entries are %d files of %d rows, but the manifest list says %d of %d",
				[...]string{"existing", "added", "deleted"}[status], found.Files, found.Rows, stated.Files, stated.Rows)
		}
	}
	if int64(len(data)) != m.Length {
		// Tools that move tables rewrite the paths in manifests, and leave the old length.
		s.warn(FaultSize, "it has %d bytes, but the manifest list says %d", len(data), m.Length)
	}
	return true, take(files)
}

func (s suspect) checkEntry(m *manifest.File, e *manifest.Entry) {
	switch newest := max(e.SequenceNumber, e.FileSequenceNumber); {
	case newest > m.SequenceNumber:
		s.fault(FaultSequence, "%s has sequence number %d, past its manifest's %d", e.File.Path, newest, m.SequenceNumber)
	case e.SequenceNumber < m.MinSequenceNumber:
		s.fault(FaultSequence, "%s has sequence number %d, but the manifest list says that none is below %d", e.File.Path, e.SequenceNumber, m.MinSequenceNumber)
	}
}
