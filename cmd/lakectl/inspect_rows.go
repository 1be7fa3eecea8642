package main

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// Each view of inspect has a record for scripts and a shorter line for people.

type snapshotRecord struct {
	SnapshotID     string            `iceberg:"snapshot_id"`
	ParentID       *string           `iceberg:"parent_id"`
	SequenceNumber int64             `iceberg:"sequence_number"`
	Time           time.Time         `iceberg:"time"`
	Operation      string            `iceberg:"operation"`
	SchemaID       *int              `iceberg:"schema_id"`
	ManifestList   string            `iceberg:"manifest_list"`
	Summary        map[string]string `iceberg:"summary"`
}

func snapshotRecordOf(s *metadata.Snapshot) snapshotRecord {
	return snapshotRecord{idText(s.ID), parentText(s), s.SequenceNumber, s.Time(), s.Operation(), s.SchemaID, s.ManifestList, s.Summary}
}

func parentText(s *metadata.Snapshot) *string {
	if s.ParentID == nil {
		return nil
	}
	return new(idText(*s.ParentID))
}

type snapshotLine struct {
	SequenceNumber int64  `iceberg:"sequence"`
	SnapshotID     string `iceberg:"snapshot"`
	ParentID       string `iceberg:"parent"`
	Time           string `iceberg:"time"`
	Operation      string `iceberg:"operation"`
	SchemaID       *int   `iceberg:"schema"`
	Rows           *int64 `iceberg:"rows"`
	Files          *int64 `iceberg:"files"`
}

func snapshotLineOf(s *metadata.Snapshot, zone *time.Location) snapshotLine {
	return snapshotLine{
		s.SequenceNumber, idText(s.ID), *cmp.Or(parentText(s), new("")), s.Time().In(zone).Format(wording.MomentLayout),
		s.Operation(), s.SchemaID, total(s, "total-records"), total(s, "total-data-files"),
	}
}

type fileRecord struct {
	Path           string             `iceberg:"path"`
	Content        string             `iceberg:"content"`
	Format         string             `iceberg:"format"`
	SpecID         int                `iceberg:"spec_id"`
	Partition      map[string]*string `iceberg:"partition"`
	Rows           int64              `iceberg:"rows"`
	Bytes          int64              `iceberg:"bytes"`
	SnapshotID     string             `iceberg:"snapshot_id"`
	SequenceNumber int64              `iceberg:"sequence_number"`
	Columns        []columnRecord     `iceberg:"columns"`
	DataFile       *string            `iceberg:"referenced_data_file"`
}

type columnRecord struct {
	ID     int     `iceberg:"id"`
	Name   string  `iceberg:"name"`
	Bytes  *int64  `iceberg:"bytes"`
	Values *int64  `iceberg:"values"`
	Nulls  *int64  `iceberg:"nulls"`
	NaNs   *int64  `iceberg:"nans"`
	Lower  *string `iceberg:"lower"`
	Upper  *string `iceberg:"upper"`
}

func fileRecordOf(f table.FileInfo) fileRecord {
	columns := make([]columnRecord, len(f.Columns))
	for i, c := range f.Columns {
		columns[i] = columnRecord{c.ID, c.Name, known(c.Bytes), known(c.Values), known(c.Nulls), known(c.NaNs), c.Lower, c.Upper}
	}
	record := fileRecord{
		f.Path, contentText(f.Content), f.Format, f.Partition.SpecID, partitionValues(f.Partition),
		f.Rows, f.Bytes, idText(f.SnapshotID), f.SequenceNumber, columns, nil,
	}
	if f.DataFile != "" {
		record.DataFile = &f.DataFile
	}
	return record
}

type fileLine struct {
	Content   string `iceberg:"content"`
	Partition string `iceberg:"partition"`
	Rows      int64  `iceberg:"rows"`
	Size      string `iceberg:"size"`
	Bounds    string `iceberg:"bounds"`
	Path      string `iceberg:"path"`
}

func fileLineOf(f table.FileInfo) fileLine {
	bounds := make([]string, len(f.Columns))
	for i, c := range f.Columns {
		bounds[i] = boundsText(c.Name, c.Bounds)
	}
	return fileLine{contentText(f.Content), f.Partition.String(), f.Rows, wording.Bytes(f.Bytes), joinPresent(bounds...), f.Path}
}

type partitionRecord struct {
	SpecID      int                `iceberg:"spec_id"`
	Partition   map[string]*string `iceberg:"partition"`
	Rows        int64              `iceberg:"rows"`
	Files       int64              `iceberg:"files"`
	Bytes       int64              `iceberg:"bytes"`
	DeleteFiles int64              `iceberg:"delete_files"`
	DeleteRows  int64              `iceberg:"delete_rows"`
	SnapshotID  string             `iceberg:"snapshot_id"`
}

func partitionRecordOf(p table.PartitionInfo) partitionRecord {
	return partitionRecord{p.Partition.SpecID, partitionValues(p.Partition), p.Rows, p.Files, p.Bytes, p.DeleteFiles, p.DeleteRows, idText(p.SnapshotID)}
}

type partitionLine struct {
	SpecID      int    `iceberg:"spec"`
	Partition   string `iceberg:"partition"`
	Rows        int64  `iceberg:"rows"`
	Files       int64  `iceberg:"files"`
	Size        string `iceberg:"size"`
	DeleteFiles int64  `iceberg:"delete files"`
}

func partitionLineOf(p table.PartitionInfo) partitionLine {
	return partitionLine{p.Partition.SpecID, p.Partition.String(), p.Rows, p.Files, wording.Bytes(p.Bytes), p.DeleteFiles}
}

type manifestRecord struct {
	Path           string                  `iceberg:"path"`
	Content        string                  `iceberg:"content"`
	SpecID         int                     `iceberg:"spec_id"`
	Bytes          int64                   `iceberg:"bytes"`
	SnapshotID     string                  `iceberg:"snapshot_id"`
	SequenceNumber int64                   `iceberg:"sequence_number"`
	AddedFiles     int64                   `iceberg:"added_files"`
	ExistingFiles  int64                   `iceberg:"existing_files"`
	DeletedFiles   int64                   `iceberg:"deleted_files"`
	Bounds         map[string]boundsRecord `iceberg:"bounds"`
}

type boundsRecord struct {
	Lower *string `iceberg:"lower"`
	Upper *string `iceberg:"upper"`
}

func manifestRecordOf(m table.ManifestInfo) manifestRecord {
	bounds := map[string]boundsRecord{}
	for field, b := range m.Bounds {
		bounds[field] = boundsRecord(b)
	}
	return manifestRecord{
		m.Path, manifestContent(m), m.SpecID, m.Length, idText(m.SnapshotID), m.SequenceNumber,
		m.Added.Files, m.Existing.Files, m.Deleted.Files, bounds,
	}
}

type manifestLine struct {
	Content  string `iceberg:"content"`
	SpecID   int    `iceberg:"spec"`
	Added    int64  `iceberg:"added"`
	Existing int64  `iceberg:"existing"`
	Deleted  int64  `iceberg:"deleted"`
	Size     string `iceberg:"size"`
	Bounds   string `iceberg:"bounds"`
	Path     string `iceberg:"path"`
}

func manifestLineOf(m table.ManifestInfo) manifestLine {
	var bounds []string
	for _, field := range slices.Sorted(maps.Keys(m.Bounds)) {
		bounds = append(bounds, boundsText(field, m.Bounds[field]))
	}
	return manifestLine{manifestContent(m), m.SpecID, m.Added.Files, m.Existing.Files, m.Deleted.Files, wording.Bytes(m.Length), joinPresent(bounds...), m.Path}
}

func manifestContent(m table.ManifestInfo) string { return cmp.Or(when(m.Deletes, "deletes"), "data") }

func contentText(c manifest.Content) string {
	return cmp.Or(when(c == manifest.PositionDeletes, "position deletes"), when(c == manifest.EqualityDeletes, "equality deletes"), "data")
}

func partitionValues(p table.Partition) map[string]*string {
	values := make(map[string]*string, len(p.Values))
	for _, v := range p.Values {
		values[v.Field] = v.Text
	}
	return values
}

// boundsText returns "id=1..9", "id=1", or nothing if neither bound is known.
func boundsText(name string, b table.Bounds) string {
	switch {
	case b.Lower == nil && b.Upper == nil:
		return ""
	case b.Lower != nil && b.Upper != nil && *b.Lower == *b.Upper:
		return name + "=" + *b.Lower
	}
	return name + "=" + *cmp.Or(b.Lower, new("")) + ".." + *cmp.Or(b.Upper, new(""))
}
