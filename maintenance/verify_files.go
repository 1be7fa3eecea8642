package maintenance

import (
	"context"
	"hash/maphash"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
)

// sizesInFlight hides an object store's latency.
const sizesInFlight = 32

// fingerprint covers all that is checked of a file, so that it is checked again if a
// later manifest describes it differently.
func (v *verifier) fingerprint(f *manifest.DataFile) uint64 {
	var h maphash.Hash
	h.SetSeed(fingerprintSeed)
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
	if v.stored.add(printOf(location)) {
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
