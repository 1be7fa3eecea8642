package snapshot

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// pruner applies a filter to the manifests and files of one partition spec.
type pruner struct {
	where             *filter.Bound
	fieldIDs          []int // of where, in the order of manifest.Columns.Ranges
	inclusive, strict *filter.Bound

	specID       int
	partitionIDs []int
	kinds        []schema.Kind
	identities   map[int]int // from a column to the partition field that holds its value
}

func newPruner(where *filter.Bound, fieldIDs []int, spec *partition.Spec, types []schema.Type) *pruner {
	p := &pruner{where: where, fieldIDs: fieldIDs, specID: spec.ID(), identities: map[int]int{}}
	p.inclusive, p.strict = where.Project(spec)
	for i, t := range types {
		field := spec.Field(i)
		if _, ok := field.Transform.(iceberg.IdentityTransform); ok {
			p.identities[field.SourceID()] = i
		}
		p.partitionIDs = append(p.partitionIDs, field.FieldID)
		p.kinds = append(p.kinds, schema.KindOf(t))
	}
	return p
}

// judge returns b's verdicts on n parts. rangesAt is given a field's position in fieldIDs.
func judge(b *filter.Bound, n int, fieldIDs []int, rangesAt func(position int) func(part int) filter.Range) []filter.Verdict {
	verdicts := make([]filter.Verdict, n)
	b.Judge(func(fieldID int) func(int) filter.Range {
		if position := slices.Index(fieldIDs, fieldID); position >= 0 {
			return rangesAt(position)
		}
		return nil
	}, verdicts)
	return verdicts
}

func (p *pruner) judgeManifests(manifests []*manifest.File) []filter.Verdict {
	return judge(p.inclusive, len(manifests), p.partitionIDs, func(field int) func(int) filter.Range {
		return func(i int) filter.Range {
			summaries := manifests[i].Partitions
			if len(summaries) != len(p.partitionIDs) {
				return filter.Range{}
			}
			// Absent bounds should mean that all values are null or NaN, but
			// they may also mean that the writer kept none.
			s := &summaries[field]
			return filter.Range{Lower: s.Lower, Upper: s.Upper, NoNulls: s.NoNulls, NoNaNs: s.NoNaNs}
		}
	})
}

func (p *pruner) judgeTuples(b *filter.Bound, tuples []partition.Tuple) []filter.Verdict {
	return judge(b, len(tuples), p.partitionIDs, func(field int) func(int) filter.Range {
		return func(i int) filter.Range { return filter.Exactly(p.kinds[field], tuples[i][field]) }
	})
}

// judgeFiles judges the files of one chunk by their metrics.
func (p *pruner) judgeFiles(columns *manifest.Columns, index int) []filter.Verdict {
	chunk := &columns.Chunks[index]
	whole := judge(p.where, 1, p.fieldIDs, func(field int) func(int) filter.Range {
		return func(int) filter.Range { return columns.Ranges[field][index].Span }
	})
	if whole[0] != filter.Some {
		return slices.Repeat(whole, chunk.Len())
	}
	return judge(p.where, chunk.Len(), p.fieldIDs, func(field int) func(int) filter.Range {
		if at, ok := p.identities[p.fieldIDs[field]]; ok {
			return func(i int) filter.Range { return filter.Exactly(p.kinds[at], chunk.Tuples[chunk.TupleOf[i]][at]) }
		}
		return columns.Ranges[field][index].At
	})
}

// addTasks adds the files of one chunk to a plan, as tasks or as skipped.
func (p *pruner) addTasks(plan *Plan, columns *manifest.Columns, index int, deletes *deleteIndex, only func(path string) bool) error {
	chunk := &columns.Chunks[index]
	mayMatch, mustMatch := p.judgeTuples(p.inclusive, chunk.Tuples), p.judgeTuples(p.strict, chunk.Tuples)
	if len(mayMatch) == 0 || slices.Max(mayMatch) == filter.None {
		plan.FilesSkippedByPartition += chunk.Len()
		return nil
	}
	verdicts := p.judgeFiles(columns, index)
	matches := 0
	for i, tuple := range chunk.TupleOf {
		switch {
		case mayMatch[tuple] == filter.None:
			verdicts[i] = filter.None
			plan.FilesSkippedByPartition++
		case verdicts[i] == filter.None:
			plan.FilesSkippedByMetrics++
		case only != nil && !only(chunk.Path(i)):
			verdicts[i] = filter.None
		default:
			matches++
		}
	}

	plan.Tasks = slices.Grow(plan.Tasks, matches)
	for i, verdict := range verdicts {
		if verdict == filter.None {
			continue
		}
		path, tuple := chunk.Path(i), chunk.TupleOf[i]
		if format, other := chunk.Formats[i]; other {
			return fmt.Errorf("data file %s is in the format %.20q, and only Parquet can be read: %w", path, format, errors.ErrUnsupported)
		}
		if matches < chunk.Len()/2 {
			path = strings.Clone(path) // or a few tasks would keep all the chunk's paths in memory
		}
		plan.Tasks = append(plan.Tasks, Task{
			Path: path, Size: chunk.Sizes[i], Records: chunk.Records[i], SequenceNumber: chunk.SequenceNumbers[i],
			SpecID: p.specID, SortOrderID: int(chunk.SortOrderIDs[i]), Partition: chunk.Tuples[tuple], FirstRowID: chunk.FirstRowID(i),
			AllMatch: verdict == filter.All || mustMatch[tuple] == filter.All,
		})
		if deletes != nil {
			metrics := func(field int) filter.Range { return columns.Ranges[field][index].At(i) }
			if err := deletes.attach(&plan.Tasks[len(plan.Tasks)-1], metrics); err != nil {
				return err
			}
		}
	}
	return nil
}
