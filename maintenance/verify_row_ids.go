package maintenance

import (
	"cmp"
	"context"
	"slices"

	"github.com/lakekit/lakekit/manifest"
)

// rowIDs are those that the rows of one or more data files may inherit.
type rowIDs struct{ first, end int64 }

func rowIDsOf(f *manifest.DataFile) (_ rowIDs, has bool) {
	if f.Content != manifest.Data || f.FirstRowID == nil || f.Records == 0 {
		return rowIDs{}, false
	}
	return rowIDs{*f.FirstRowID, *f.FirstRowID + f.Records}, true
}

// A rowIDSpan covers neighbours in a manifest whose IDs follow each other, as most do.
type rowIDSpan struct {
	rowIDs
	manifest *manifest.File
	snapshot int64
}

// A rowIDRange is one file's.
type rowIDRange struct {
	rowIDs
	suspect
}

func (v *verifier) noteRowIDs(snapshotID int64, m *manifest.File, f *manifest.DataFile) {
	switch ids, has := rowIDsOf(f); {
	case !has:
	case len(v.spans) > 0 && v.spans[len(v.spans)-1].manifest == m && v.spans[len(v.spans)-1].end == ids.first:
		v.spans[len(v.spans)-1].end = ids.end
	default:
		v.spans = append(v.spans, rowIDSpan{ids, m, snapshotID})
	}
}

// doubtfulSpans returns, for each manifest that may have a wrong ID, a span around all such.
func (v *verifier) doubtfulSpans() map[*manifest.File]rowIDSpan {
	doubtful := map[*manifest.File]rowIDSpan{}
	doubt := func(s rowIDSpan) {
		if known, is := doubtful[s.manifest]; is {
			s.first, s.end = min(s.first, known.first), max(s.end, known.end)
		}
		doubtful[s.manifest] = s
	}
	slices.SortFunc(v.spans, func(a, b rowIDSpan) int { return cmp.Compare(a.first, b.first) })
	var furthest rowIDSpan
	for _, s := range v.spans {
		if s.end > v.meta.NextRowID {
			doubt(s)
		}
		if s.first < furthest.end {
			doubt(s)
			doubt(furthest)
		}
		if s.end > furthest.end {
			furthest = s
		}
	}
	return doubtful
}

// checkRowIDs looks across snapshots, since no ID is ever given twice. It reads again
// the manifests that are in doubt, to name their files.
func (v *verifier) checkRowIDs(ctx context.Context) error {
	var ranges []rowIDRange
	for m, span := range v.doubtfulSpans() {
		if _, err := v.readManifest(ctx, suspect{v, m.Path, span.snapshot}, m, func(files []manifest.DataFile) error {
			for i := range files {
				if ids, has := rowIDsOf(&files[i]); has && ids.first >= span.first && ids.end <= span.end {
					ranges = append(ranges, rowIDRange{ids, suspect{v, files[i].Path, span.snapshot}})
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	slices.SortFunc(ranges, func(a, b rowIDRange) int {
		return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.file, b.file), cmp.Compare(a.snapshot, b.snapshot))
	})
	var furthest rowIDRange
	for _, r := range ranges {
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
	return nil
}
