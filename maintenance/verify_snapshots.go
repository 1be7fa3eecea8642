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

	vectors, err := v.enterManifests(ctx, snap, entering)
	if err != nil {
		return err
	}
	v.checkSummary(snap)
	v.checkLastPositions()
	return v.checkVectors(ctx, snap, vectors)
}

// enterManifests makes the files of some manifests live, and checks those that are new.
// It returns the new vectors, which must wait for their data files.
func (v *verifier) enterManifests(ctx context.Context, snap *metadata.Snapshot, manifests []*manifest.File) (vectors []manifest.DataFile, _ error) {
	// Small manifests are read ahead. A large one is checked as it is decoded.
	isSmall := func(m *manifest.File) bool { return m.LiveFiles() <= filesAtOnce }
	type readAhead struct {
		*heldManifest
		files []manifest.DataFile
	}
	for read, err := range parallel.MapAhead(ctx, manifestsAtOnce(manifests), parallel.Values(manifests), func(m *manifest.File) (read readAhead, err error) {
		if read.heldManifest = (&heldManifest{File: new(*m)}); isSmall(m) {
			read.whole, err = v.readManifest(ctx, suspect{v, m.Path, snap.ID}, m, func(files []manifest.DataFile) error {
				read.files = append(read.files, files...)
				return nil
			})
		}
		return read, err
	}) {
		if err != nil {
			return nil, err
		}
		check := func(files []manifest.DataFile) error {
			fresh := v.admit(snap, read.heldManifest, files)
			for _, f := range fresh {
				if f.IsVector() {
					vectors = append(vectors, *f)
				}
			}
			return v.checkFiles(ctx, snap, fresh)
		}
		if v.live.manifests[useOf(read.File)] = read.heldManifest; isSmall(read.File) {
			err = check(read.files)
		} else {
			read.whole, err = v.readManifest(ctx, suspect{v, read.Path, snap.ID}, read.File, check)
		}
		if err != nil {
			return nil, err
		}
	}
	return vectors, nil
}

// admit makes some of a manifest's files live, and returns those that are still to be checked.
func (v *verifier) admit(snap *metadata.Snapshot, held *heldManifest, files []manifest.DataFile) (fresh []*manifest.DataFile) {
	for i := range files {
		f := &files[i]
		if v.live.add(held, f) {
			if f.IsVector() {
				suspect{v, f.ReferencedDataFile, snap.ID}.fault(FaultDuplicate, "it has more than one deletion vector")
			} else {
				suspect{v, f.Path, snap.ID}.fault(FaultDuplicate, "it is live more than once in one snapshot")
			}
		}
		if v.checked.add(v.fingerprint(f)) {
			fresh = append(fresh, f)
			v.noteRowIDs(snap.ID, held.File, f)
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
