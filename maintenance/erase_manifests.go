package maintenance

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

func (s *survey) readManifests(ctx context.Context, manifests []*manifest.File) error {
	unread := slices.DeleteFunc(slices.Clone(manifests), func(m *manifest.File) bool {
		_, read := s.manifests[m.Path]
		return read
	})
	// A manifest's candidates are held until they have been examined.
	largest := int64(1)
	for _, m := range unread {
		largest = max(largest, m.LiveFiles()+m.Deleted.Files)
	}
	atOnce := max(min(manifestsAtOnce(unread), int(s.candidatesAtOnce()/largest)), 1)
	var from, done int
	var waiting int64
	for entries, err := range parallel.MapAhead(ctx, atOnce, parallel.Values(unread), func(m *manifest.File) ([]surveyEntry, error) {
		data, err := storage.ReadAll(ctx, s.files, m.Path, manifest.MaxFileBytes)
		if err != nil {
			return nil, fmt.Errorf("read manifest: %w", err)
		}
		return s.candidatesIn(*m, data)
	}) {
		if err != nil {
			return err
		}
		entries = slices.DeleteFunc(entries, s.isCleared)
		for i := range entries {
			s.enter(&entries[i])
		}
		s.manifests[unread[done].Path] = entries
		if done, waiting = done+1, waiting+int64(len(entries)); waiting >= s.candidatesAtOnce() || done == len(unread) {
			if err := s.examine(ctx, unread[from:done]); err != nil {
				return err
			}
			from, waiting = done, 0
		}
	}
	return nil
}

// candidatesAtOnce take about a sixteenth of the budget.
func (s *survey) candidatesAtOnce() int64 { return s.table.MemoryBudget() / budgetPerInput }

// enter makes all entries for one file share its candidate.
func (s *survey) enter(e *surveyEntry) {
	if known := s.candidates[e.Path]; known != nil {
		for _, target := range e.targets {
			if !slices.Contains(known.targets, target) {
				known.targets = append(known.targets, target)
			}
		}
		known.shown, e.candidate = known.shown || e.shown, known
	}
	s.candidates[e.Path], e.live = e.candidate, e.live || e.status != manifest.Deleted
}

func (s *survey) candidatesIn(m manifest.File, data []byte) (entries []surveyEntry, _ error) {
	var spec *partition.Spec
	var types []schema.Type
	r, err := manifest.Open(m, data, func(id int) (_ *partition.Spec, _ []schema.Type, err error) {
		if spec, err = s.where.meta.SpecByID(id); err == nil {
			types, err = s.where.meta.PartitionTypes(id)
		}
		return spec, types, err
	})
	if err != nil {
		return nil, err
	}
	mayBeIn := s.where.mayBeIn(spec, types)
	for e, err := range r.Entries() {
		if err != nil {
			return nil, err
		}
		f := &e.File
		if f.Content == manifest.Data && !mayBeIn(f) {
			continue
		}
		found := surveyEntry{status: e.Status, candidate: &candidate{
			DataFile: detached(f), shown: s.where.shownByEntry(f, spec), readable: f.Content == manifest.Data || s.where.readsFrom(f),
		}}
		if f.Content == manifest.PositionDeletes {
			found.targets = []string{strings.Clone(f.Target())}
		}
		if f.IsVector() {
			found.vector = new(found.DataFile)
		}
		entries = append(entries, found)
	}
	return entries, nil
}

// detached copies what reading and removing a file need, since an entry shares its memory with many.
func detached(f *manifest.DataFile) manifest.DataFile {
	return manifest.DataFile{
		Content: f.Content, Path: strings.Clone(f.Path), Format: strings.ToUpper(f.Format), SpecID: f.SpecID, Partition: f.Partition.Clone(),
		Records: f.Records, Size: f.Size, EqualityIDs: slices.Sorted(slices.Values(f.EqualityIDs)), ContentOffset: f.ContentOffset,
	}
}
