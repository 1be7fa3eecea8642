package maintenance

import (
	"context"
	"maps"
	"slices"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// A survey finds the files that hold an erasure's rows or show their values. Files
// never change, so it reads each once, however many versions of the table it is given.
type survey struct {
	table *table.Table
	files storage.Files
	where erasureFilter

	manifests  map[string][]surveyEntry
	candidates map[string]*candidate
	// cleared has the data files that were read and hold none of the rows, which then stop
	// being candidates. To mistake a file for one would leave rows, so it takes two prints.
	cleared printMap[uint64]
	// committed has, under any spelling, candidates that a manifest of the table was seen to name.
	committed fileSet
	// unjudged tells that the delete files have yet to be held against some new candidate.
	unjudged   bool
	probed     int64           // rows, for reports of progress
	logged     map[string]bool // earlier metadata files, and whether each shows the values
	statistics map[string]bool // likewise
}

// A candidate is a data file that statistics do not rule out, or any delete file.
type candidate struct {
	manifest.DataFile
	live     bool // in some snapshot, and so still stored
	examined bool
	// shown tells that its entry spells out the values. That is all there is to judge
	// a file by once it has expired.
	shown bool
	// readable tells that it has some column of the condition.
	readable bool
	holds    bool
	rows     int64    // that pass, deleted or not
	targets  []string // of position deletes; "" stands for any file of the partition
}

func (s *candidate) taints() bool { return s.holds || s.shown && !s.live }

func (s *candidate) file() File {
	if s.Content == manifest.Data {
		return File{s.Path, DataFile, s.Size}
	}
	return File{s.Path, DeleteFile, s.Size}
}

type surveyEntry struct {
	*candidate
	status manifest.Status
	vector *manifest.DataFile // which of those in a Puffin file it is
}

// surveyFindings are what a survey found in one version of a table.
type surveyFindings struct {
	entry     *catalog.Entry
	snapshots []*metadata.Snapshot
	// tainted has, for each snapshot that leads to the values, the manifests that do.
	tainted map[int64][]string
	files   []File
	rows    int64
}

func (s *survey) look(ctx context.Context, entry *catalog.Entry) (f *surveyFindings, err error) {
	meta := entry.Metadata
	if !schema.Same(meta.Schema(), s.where.meta.Schema()) {
		return nil, errErasureSchema
	}
	s.where.meta = meta
	f = &surveyFindings{entry: entry, tainted: map[int64][]string{}}
	if f.snapshots, err = allSnapshots(meta); err != nil {
		return nil, err
	}
	w := walk{entry: entry, visit: func(File) error { return nil }}
	manifests, err := w.lists(ctx, f.snapshots)
	if err != nil {
		return nil, err
	}
	if err = s.readManifests(ctx, manifests); err == nil && s.unjudged {
		s.unjudged, err = false, s.judgeDeletes(ctx)
	}
	if err != nil {
		s.forget() // or the files that it did not get to would pass for examined
		return nil, err
	}
	return f, s.gather(ctx, f, manifests)
}

// forget drops all that is not yet proven of the table's files.
func (s *survey) forget() {
	for path := range s.candidates {
		s.committed.add(path)
	}
	s.manifests, s.candidates = map[string][]surveyEntry{}, map[string]*candidate{}
}

// gather follows the files that hold the rows up to their snapshots.
func (s *survey) gather(ctx context.Context, f *surveyFindings, manifests []*manifest.File) error {
	tainted, seen := map[string]bool{}, map[*candidate]bool{}
	for _, m := range manifests {
		for _, e := range s.manifests[m.Path] {
			if e.taints() && !tainted[m.Path] {
				tainted[m.Path], f.files = true, append(f.files, manifestFile(m))
			}
			if e.holds && e.status != manifest.Deleted && !seen[e.candidate] {
				seen[e.candidate], f.files, f.rows = true, append(f.files, e.file()), f.rows+e.rows
			}
		}
	}
	for _, snap := range f.snapshots {
		if s.where.shownBySummary(snap) {
			f.tainted[snap.ID] = nil
		}
	}
	if len(tainted) > 0 {
		// The lists are read again, since together they may pass any budget.
		w := walk{entry: f.entry, visit: func(File) error { return nil }, listed: func(snap *metadata.Snapshot, list []manifest.File) error {
			for _, m := range list {
				if tainted[m.Path] {
					f.tainted[snap.ID] = append(f.tainted[snap.ID], m.Path)
				}
			}
			if f.tainted[snap.ID] != nil && snap.ManifestList != "" {
				f.files = append(f.files, File{snap.ManifestList, ManifestListFile, manifest.Unknown})
			}
			return nil
		}}
		if _, err := w.lists(ctx, f.snapshots); err != nil {
			return err
		}
	}
	return s.markStatistics(ctx, f)
}

func (f *surveyFindings) taints(snapshotID int64) bool {
	_, is := f.tainted[snapshotID]
	return is
}

// refs returns the branches or the tags that lead to the values, in order.
func (f *surveyFindings) refs(kind metadata.RefType) []string {
	refs := f.entry.Metadata.Refs
	return slices.DeleteFunc(slices.Sorted(maps.Keys(refs)), func(name string) bool {
		return refs[name].Type != kind || !f.taints(refs[name].SnapshotID)
	})
}

// holdersOn returns the live files of a branch that must go.
func (s *survey) holdersOn(f *surveyFindings, branch string) (files []manifest.DataFile) {
	for _, path := range f.tainted[f.entry.Metadata.Refs[branch].SnapshotID] {
		for _, e := range s.manifests[path] {
			switch {
			case !e.holds || e.status == manifest.Deleted:
			case e.vector != nil:
				files = append(files, *e.vector)
			default:
				files = append(files, e.DataFile)
			}
		}
	}
	return files
}
