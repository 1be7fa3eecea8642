package maintenance

import (
	"context"
	"hash/maphash"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
)

// sizesInFlight hides an object store's latency.
const sizesInFlight = 32

// fingerprint covers all that is checked of a file, so that it is checked again if a
// later manifest describes it differently.
func (v *verifier) fingerprint(f *manifest.DataFile) uint64 {
	var h maphash.Hash
	h.SetSeed(v.seed)
	firstRow := int64(manifest.Unknown)
	if f.FirstRowID != nil {
		firstRow = *f.FirstRowID
	}
	maphash.WriteComparable(&h, [2]string{f.Path, f.ReferencedDataFile})
	maphash.WriteComparable(&h, [...]int64{f.Size, f.Records, f.ContentOffset, f.ContentSize, int64(f.SpecID), firstRow})
	hashValues(&h, f.Partition...)
	for _, m := range f.Metrics {
		maphash.WriteComparable(&h, [...]int64{int64(m.FieldID), m.Values, m.Nulls, m.NaNs})
		hashValues(&h, m.Lower, m.Upper)
	}
	return h.Sum64()
}

// checkFiles checks data files and delete files, side by side.
func (v *verifier) checkFiles(ctx context.Context, snap *metadata.Snapshot, files []*manifest.DataFile) error {
	group, ctx := errgroup.WithContext(ctx)
	if group.SetLimit(sizesInFlight); v.ReadData {
		group.SetLimit(runtime.GOMAXPROCS(0))
	}
	for _, f := range files {
		if ctx.Err() != nil {
			break
		}
		v.countFile(f.Path, f.Size)
		group.Go(func() error {
			s := suspect{v, f.Path, snap.ID}
			size, err := s.checkSize(ctx, f.Size)
			switch {
			case size < 0 || !v.ReadData || f.IsVector():
				return err
			case !strings.EqualFold(f.Format, manifest.Parquet) || len(f.KeyMetadata) > 0:
				s.warn(FaultUnchecked, "its rows were not read: it is encrypted, or not Parquet")
				return nil
			}
			stored := *f
			stored.Size = size
			if err = s.checkRows(ctx, snap, &stored); size != f.Size && !isOutage(err) {
				return nil // a file that was cut short is one fault
			}
			return s.blame(err)
		})
	}
	return group.Wait()
}

func (v *verifier) countFile(location string, size int64) {
	if key := maphash.String(v.seed, location); !v.stored[key] {
		v.stored[key] = true
		v.report.Files++
		v.report.Bytes += size
	}
}

// checkSize returns the size that the file has, or -1.
func (s suspect) checkSize(ctx context.Context, want int64) (int64, error) {
	f, err := s.v.files.Open(ctx, s.file, -1)
	if err != nil {
		return -1, s.blame(err)
	}
	defer f.Close()
	if f.Size() != want {
		s.fault(FaultSize, "it has %d bytes, and should have %d", f.Size(), want)
	}
	return f.Size(), nil
}

// checkVectors holds vectors against their data files, once all of a snapshot is live.
func (v *verifier) checkVectors(ctx context.Context, snap *metadata.Snapshot, vectors []manifest.DataFile) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sizesInFlight)
	for _, f := range vectors {
		s := suspect{v, f.Path, snap.ID}
		target, live := v.live.files[liveKey{path: f.ReferencedDataFile}]
		switch {
		case f.ReferencedDataFile == "" || f.ContentSize <= 0 || f.ContentSize > f.Size-f.ContentOffset:
			s.fault(FaultDamaged, "its manifest does not say which data file a deletion vector is for, or places it outside the file")
		case !live: // it outlived its data file, and deletes nothing
		case f.Records > target.records:
			s.fault(FaultCount, "it deletes %d rows of %s, which has %d", f.Records, f.ReferencedDataFile, target.records)
		case v.ReadData:
			group.Go(func() error {
				_, err := rowio.Deleted(ctx, v.files, v.meta, snapshot.Task{
					Path: f.ReferencedDataFile, Records: target.records,
					Deletes: []*snapshot.Delete{{
						Content: f.Content, Path: f.Path, Format: manifest.Puffin, Size: f.Size, Records: f.Records,
						ContentOffset: f.ContentOffset, ContentSize: f.ContentSize, ReferencedDataFile: f.ReferencedDataFile,
					}},
				})
				return s.blame(err)
			})
		}
	}
	return group.Wait()
}
