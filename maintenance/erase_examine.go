package maintenance

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/table"
)

// examine reads the new candidates of some manifests, and lets go of those that it clears.
func (s *survey) examine(ctx context.Context, manifests []*manifest.File) error {
	var unread []*candidate
	for _, m := range manifests {
		for _, e := range s.manifests[m.Path] {
			f := e.candidate
			if !f.live || f.examined {
				continue
			}
			if f.examined, s.unjudged = true, true; f.Content == manifest.PositionDeletes {
				continue
			}
			if f.Format != manifest.Parquet {
				return fmt.Errorf("%s may hold the rows, but is in the format %.20q, and only Parquet can be read: %w", f.Path, f.Format, errors.ErrUnsupported)
			}
			if f.readable {
				unread = append(unread, f)
			}
		}
	}
	if err := s.probe(ctx, unread); err != nil {
		return err
	}
	for _, f := range unread {
		if f.Content == manifest.Data && !f.holds {
			s.cleared.put(printOf(f.Path), maphash.String(secondSeed, f.Path))
			s.committed.add(f.Path)
			delete(s.candidates, f.Path)
		}
	}
	for _, m := range manifests {
		s.manifests[m.Path] = append([]surveyEntry(nil), slices.DeleteFunc(s.manifests[m.Path], s.isCleared)...)
	}
	return nil
}

var secondSeed = maphash.MakeSeed()

func (s *survey) isCleared(e surveyEntry) bool {
	second, found := s.cleared.get(printOf(e.Path))
	return found && second == maphash.String(secondSeed, e.Path)
}

func (s *survey) reading() rowio.ReadOptions {
	return rowio.ReadOptions{Schema: s.where.meta.Schema(), Projection: &schema.Schema{}, Filter: s.where.Bound, Budget: s.table.MemoryBudget()}
}

// probe looks for the rows in files, heeding no deletes.
func (s *survey) probe(ctx context.Context, files []*candidate) error {
	tasks, before, total := make([]snapshot.Task, len(files)), s.probed, s.probed
	for i, f := range files {
		tasks[i], total = snapshot.TaskOf(&f.DataFile), total+f.Records
	}
	o := s.reading()
	s.probed = total
	o.Progress = func(done int64) { s.table.ReportProgress(table.Progress{Done: before + done, Total: total}) }
	for found, err := range rowio.Locate(ctx, s.files, s.where.meta, tasks, o) {
		if err != nil {
			return err
		}
		f := files[found.Task]
		if f.holds = true; f.Content == manifest.Data {
			f.rows += found.Batch.NumRows()
		}
	}
	return nil
}

// judgeDeletes finds the delete files that have the key of one of the rows, or name a
// file that holds one: its path may show a value, and position deletes may repeat rows.
func (s *survey) judgeDeletes(ctx context.Context) error {
	var holders []snapshot.Task
	partitions := map[string]bool{}
	partitionOf := func(f *candidate) string { return fmt.Sprint(f.SpecID, " ", f.Partition.Key()) }
	for _, f := range s.candidates {
		if f.holds && f.Content == manifest.Data {
			holders, partitions[partitionOf(f)] = append(holders, snapshot.TaskOf(&f.DataFile)), true
		}
	}
	var keyed []*snapshot.Delete
	for _, f := range s.candidates {
		switch {
		case f.holds || f.Content == manifest.Data:
		case f.Content == manifest.PositionDeletes:
			f.holds = f.shown || slices.ContainsFunc(f.targets, func(path string) bool {
				target := s.candidates[path]
				return path == "" && partitions[partitionOf(f)] || target != nil && target.holds
			})
		case f.live && len(holders) > 0:
			keyed = append(keyed, &snapshot.Delete{
				Path: f.Path, Size: f.Size, Records: f.Records, SpecID: f.SpecID, Partition: f.Partition, EqualityIDs: f.EqualityIDs,
			})
		}
	}
	holding, err := rowio.HoldKeys(ctx, s.files, s.where.meta, keyed, holders, s.reading())
	for d := range holding {
		s.candidates[d.Path].holds = true
	}
	return err
}
