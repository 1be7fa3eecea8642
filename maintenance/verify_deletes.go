package maintenance

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
)

// checkVectors holds vectors against their data files, once all of a snapshot is live.
func (v *verifier) checkVectors(ctx context.Context, snap *metadata.Snapshot, vectors []manifest.DataFile) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sizesInFlight)
	for _, f := range vectors {
		s := suspect{v, f.Path, snap.ID}
		records, live := v.live.records(f.ReferencedDataFile)
		switch {
		case f.ReferencedDataFile == "" || f.ContentSize <= 0 || f.ContentSize > f.Size-f.ContentOffset:
			s.fault(FaultDamaged, "its manifest does not say which data file a deletion vector is for, or places it outside the file")
		case !live: // it outlived its data file, and deletes nothing
		case f.Records > records:
			s.fault(FaultCount, "it deletes %d rows of %s, which has %d", f.Records, f.ReferencedDataFile, records)
		case v.ReadData:
			group.Go(func() error {
				_, err := rowio.Deleted(ctx, v.files, v.meta, snapshot.Task{
					Path: f.ReferencedDataFile, Records: records,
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

// A lastPosition is the highest that a position delete file has for a data file.
type lastPosition struct {
	suspect
	dataFile string
	position uint64 // a negative one turns into one past the end of any file
}

func (s suspect) noteLastPositions(b arrow.RecordBatch, only string) {
	paths, positions := b.Column(0).(*array.String), column.Values[uint64](b.Column(1))
	var runs []lastPosition
	for i, position := range positions {
		if path := paths.Value(i); i == 0 || path != runs[len(runs)-1].dataFile {
			if runs = append(runs, lastPosition{suspect: s, dataFile: strings.Clone(path)}); only != "" && path != only {
				s.fault(FaultBounds, "it deletes from %s, but its manifest says only from %s", path, only)
			}
		}
		run := &runs[len(runs)-1]
		run.position = max(run.position, position)
	}
	s.v.mu.Lock()
	defer s.v.mu.Unlock()
	s.v.deleted = append(s.v.deleted, runs...)
}

func (v *verifier) checkLastPositions() {
	for _, d := range v.deleted {
		if records, live := v.live.records(d.dataFile); live && d.position >= uint64(records) {
			d.fault(FaultDamaged, "it deletes position %d of %s, which has %d rows", int64(d.position), d.dataFile, records)
		}
	}
	v.deleted = nil
}
