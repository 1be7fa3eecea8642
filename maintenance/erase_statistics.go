package maintenance

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// Other engines keep two kinds of statistics. A table's are sketches in a Puffin file,
// which hold only hashes. Those of partitions have a row for each, with its values, and
// Java carries a row over to later snapshots even once the partition is empty.
const (
	puffinMagic = "PFA1"
	// partitionStatisticsPrefix is followed by the snapshot's ID, in the names that Java gives.
	partitionStatisticsPrefix = "partition-stats-"
	// statisticsPartitionID is the field ID of the struct that holds a partition's values.
	statisticsPartitionID = 1
)

// markStatistics taints the snapshots whose statistics show the values, or may, and
// lists the statistics files of every tainted snapshot.
func (s *survey) markStatistics(ctx context.Context, f *surveyFindings) error {
	files, err := f.entry.Metadata.StatisticsFiles()
	if err != nil {
		return err
	}
	for _, file := range files {
		if f.taints(file.SnapshotID) || !f.entry.Metadata.HasSnapshot(file.SnapshotID) {
			continue
		}
		shows, known := s.statistics[file.Path]
		if !known {
			v, err := s.searchStatistics(ctx, file.Path)
			if err != nil {
				return err
			}
			shows = v.holds || v.cutShort
		}
		if s.statistics[file.Path] = shows; shows {
			f.tainted[file.SnapshotID] = nil
		}
	}
	for _, file := range files {
		if f.taints(file.SnapshotID) {
			f.files = append(f.files, File{file.Path, StatisticsFile, file.Size})
		}
	}
	return nil
}

// searchStatistics looks for a partition that spells out the values. Statistics of
// partitions that it cannot read count as cut short.
func (s *survey) searchStatistics(ctx context.Context, location string) (v strayVerdict, _ error) {
	fields, sources, err := s.where.identityFields()
	if err != nil || len(fields) == 0 {
		return v, err
	}
	v.holds, err = s.listsPartition(ctx, location, fields, sources)
	switch {
	case isOutage(err):
		return v, err
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		v.cutShort = true
	}
	return v, nil
}

func (s *survey) listsPartition(ctx context.Context, location string, fields []schema.Field, sources []int) (bool, error) {
	files := storage.Files{Store: outageStore{s.files.Store}}
	file, err := files.Open(ctx, location, manifest.Unknown)
	if err != nil {
		return false, err
	}
	defer file.Close()
	magic := make([]byte, len(puffinMagic))
	if _, err := file.ReadAt(magic, 0); err != nil || string(magic) == puffinMagic {
		return false, err
	}
	task := snapshot.Task{Path: location, Size: file.Size()}
	if task.Records, err = datafile.CountRows(file, location); err != nil {
		return false, err
	}
	columns := iceberg.NewSchema(0, schema.Field{ID: statisticsPartitionID, Name: "partition", Type: &schema.StructType{FieldList: fields}})
	for b, err := range rowio.Read(ctx, files, s.where.meta, []snapshot.Task{task}, rowio.ReadOptions{Schema: columns, Budget: s.table.MemoryBudget()}) {
		if err != nil {
			return false, err
		}
		cells := make([]*column.Cells, len(fields))
		for i := range cells {
			cells[i] = column.NewCells(column.Leaf(b, []int{0, i}))
		}
		for row := range int(b.NumRows()) {
			c := clue{}
			for i, id := range sources {
				c[id] = append(c[id], cells[i].At(row))
			}
			if s.where.shownBy(c) {
				return true, nil
			}
		}
	}
	return false, nil
}

// identityFields returns the partition fields, of any spec, that hold a column of the
// condition as it is, and the ID of that column for each.
func (f erasureFilter) identityFields() (fields []schema.Field, sources []int, _ error) {
	specs, err := f.meta.Specs()
	for _, spec := range specs {
		for _, field := range spec.Fields() {
			source, tested := f.columns[identityField(field)]
			if tested && !slices.ContainsFunc(fields, func(known schema.Field) bool { return known.ID == field.FieldID }) {
				fields = append(fields, schema.Field{ID: field.FieldID, Name: strconv.Itoa(field.FieldID), Type: source.Type})
				sources = append(sources, source.ID)
			}
		}
	}
	return fields, sources, err
}

func isStatisticsName(name string) bool {
	return !isHidden(name) && (strings.HasPrefix(name, partitionStatisticsPrefix) || path.Ext(name) == ".stats")
}

// judgeStatistics judges a statistics file that the table does not reach. One that no
// commit can come to use goes along with the rows, since it may have been made from them.
func (l *erasureLeftovers) judgeStatistics(ctx context.Context, o storage.Object) (strayVerdict, error) {
	digits, _, _ := strings.Cut(strings.TrimPrefix(path.Base(o.Location), partitionStatisticsPrefix), "-")
	id, err := strconv.ParseInt(digits, 10, 64)
	dead := isPastOrphanAge(o) || err == nil && !l.live.entry.Metadata.HasSnapshot(id)
	if dead && len(l.wasHeld) > 0 {
		return strayVerdict{holds: true, dead: true}, nil
	}
	v, err := l.searchStatistics(ctx, o.Location)
	v.dead = dead
	return v, err
}
