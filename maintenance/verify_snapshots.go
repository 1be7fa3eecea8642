package maintenance

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// checkSnapshots moves v.live from one snapshot to the next, so that its work follows
// what each commit changed, and not the size of the table.
func (v *verifier) checkSnapshots(ctx context.Context, order []*metadata.Snapshot) error {
	lists, unread := map[int64][]manifest.File{}, map[string]error{}
	w := walk{
		entry: v.entry,
		visit: func(f File) error {
			if f.Kind == ManifestFile {
				v.report.Manifests++
			}
			return nil
		},
		unreadable: func(f File, err error) error { unread[f.Location] = err; return nil },
		listed:     func(snap *metadata.Snapshot, list []manifest.File) error { lists[snap.ID] = list; return nil },
	}
	for some := range slices.Chunk(order, 2*listsInFlight) {
		clear(lists)
		_, err := w.lists(ctx, some)
		for i := 0; i < len(some) && err == nil; i++ {
			snap := some[i]
			s := suspect{v, cmp.Or(snap.ManifestList, v.entry.Location), snap.ID}
			if list, read := lists[snap.ID]; read {
				err = v.checkSnapshot(ctx, s, snap, list)
			} else {
				err = s.blame(unread[snap.ManifestList])
			}
			if v.report.Snapshots++; !v.ReadData {
				v.table.ReportProgress(table.Progress{Done: v.report.Snapshots, Total: int64(len(order))})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// manifestsAtOnce returns how many manifests to read and decode whole, side by side.
func manifestsAtOnce(manifests []*manifest.File) int {
	const small = 256 << 10
	if len(manifests) == 0 || slices.ContainsFunc(manifests, func(m *manifest.File) bool { return m.Length > small }) {
		return parallel.Width()
	}
	return storage.InFlight(manifests[0].Path, parallel.Width())
}

func (v *verifier) checkSnapshot(ctx context.Context, list suspect, snap *metadata.Snapshot, manifests []manifest.File) error {
	listed := make(map[manifestUse]bool, len(manifests))
	var entering []*manifest.File
	for i := range manifests {
		m := &manifests[i]
		if m.SequenceNumber > snap.SequenceNumber {
			list.fault(FaultSequence, "manifest %s has sequence number %d, past its snapshot's %d", m.Path, m.SequenceNumber, snap.SequenceNumber)
		}
		use := useOf(m)
		if listed[use] {
			list.fault(FaultDuplicate, "it lists manifest %s twice", m.Path)
		} else if v.live.manifests[use] == nil {
			entering = append(entering, m)
		}
		listed[use] = true
	}
	v.live.keepOnly(listed)

	var vectors []manifest.DataFile
	for read, err := range parallel.MapAhead(ctx, manifestsAtOnce(entering), parallel.Values(entering), func(m *manifest.File) (*manifestRead, error) {
		return v.readManifest(ctx, suspect{v, m.Path, snap.ID}, m)
	}) {
		if err != nil {
			return err
		}
		fresh := v.admit(snap, read)
		if err := v.checkFiles(ctx, snap, fresh); err != nil {
			return err
		}
		for _, f := range fresh {
			if f.IsVector() {
				vectors = append(vectors, *f)
			}
		}
	}
	v.checkSummary(snap)
	v.checkLastPositions()
	return v.checkVectors(ctx, snap, vectors)
}

// admit makes a manifest's files live, and returns those that are still to be checked.
func (v *verifier) admit(snap *metadata.Snapshot, read *manifestRead) (fresh []*manifest.DataFile) {
	held := &heldManifest{whole: read.whole}
	v.live.manifests[read.use] = held
	for i := range read.files {
		f := &read.files[i]
		if v.live.add(held, f) {
			if f.IsVector() {
				suspect{v, f.ReferencedDataFile, snap.ID}.fault(FaultDuplicate, "it has more than one deletion vector")
			} else {
				suspect{v, f.Path, snap.ID}.fault(FaultDuplicate, "it is live more than once in one snapshot")
			}
		}
		if key := v.fingerprint(f); !v.checked[key] {
			v.checked[key], fresh = true, append(fresh, f)
			if f.Content == manifest.Data && f.FirstRowID != nil && f.Records > 0 {
				v.ranges = append(v.ranges, rowIDRange{*f.FirstRowID, *f.FirstRowID + f.Records, suspect{v, f.Path, snap.ID}})
			}
		}
	}
	return fresh
}

func (v *verifier) checkSummary(snap *metadata.Snapshot) {
	var sum fileTotals
	for _, m := range v.live.manifests {
		if !m.whole {
			return
		}
		for i, n := range m.totals {
			sum[i] += n
		}
	}
	s := suspect{v, v.entry.Location, snap.ID}
	for i, key := range summaryTotals {
		text, stated := snap.Summary[key]
		if n, err := strconv.ParseInt(text, 10, 64); stated && (err != nil || n != sum[i]) {
			s.fault(FaultCount, "snapshot %d has %s %.30q in its summary, and %d by its manifests", snap.ID, key, text, sum[i])
		}
	}
}

// A rowIDRange is the IDs that a data file's rows may inherit.
type rowIDRange struct {
	first, end int64
	suspect
}

// checkRowIDRanges looks across snapshots, since no ID is ever given twice.
func (v *verifier) checkRowIDRanges() {
	slices.SortFunc(v.ranges, func(a, b rowIDRange) int { return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.file, b.file)) })
	var furthest rowIDRange
	for _, r := range v.ranges {
		if r.end > v.meta.NextRowID {
			r.fault(FaultRowIDs, "it has row IDs %d to %d, but next-row-id is %d", r.first, r.end-1, v.meta.NextRowID)
		}
		if r.first < furthest.end && r.file != furthest.file {
			r.fault(FaultRowIDs, "it shares row IDs %d to %d with %s", r.first, min(r.end, furthest.end)-1, furthest.file)
		}
		if r.end > furthest.end {
			furthest = r
		}
	}
}
