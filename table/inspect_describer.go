package table

import (
	"cmp"
	"context"
	"encoding/hex"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

// A describer puts what manifests hold into words.
type describer struct {
	*query
	zone  *time.Location
	specs map[int][]specField
}

type specField struct {
	partition.Field
	result schema.Type
}

func (s *Scan) describer(ctx context.Context) (*describer, error) {
	q, err := s.resolve(ctx)
	if err != nil {
		return nil, err
	}
	zone, err := s.table.zone(q.entry.Metadata)
	return &describer{q, zone, map[int][]specField{}}, s.table.named(err)
}

func (d *describer) entries(ctx context.Context) iter.Seq2[manifest.Entry, error] {
	return snapshot.LiveEntries(ctx, d.entry.Files, d.entry.Metadata, d.snapshot, d.filter)
}

func (d *describer) spec(id int) ([]specField, error) {
	if fields, known := d.specs[id]; known {
		return fields, nil
	}
	spec, err := d.entry.Metadata.SpecByID(id)
	if err != nil {
		return nil, err
	}
	types, err := d.entry.Metadata.PartitionTypes(id)
	fields := make([]specField, len(types))
	for i, t := range types {
		fields[i] = specField{spec.Field(i), t}
	}
	d.specs[id] = fields
	return fields, err
}

func (f specField) text(v schema.Value) *string {
	return textOf(f.result, v, func() string { return partition.FormatValue(f.Transform, f.result, v) })
}

// textOf gives in hexadecimal what is no value of its type, such as half a UUID.
func textOf(t schema.Type, v schema.Value, format func() string) *string {
	switch {
	case v == nil:
		return nil
	case !schema.Valid(t, v):
		return new(hex.EncodeToString(v))
	}
	return new(format())
}

func (d *describer) partition(specID int, tuple partition.Tuple) (Partition, error) {
	fields, err := d.spec(specID)
	p := Partition{specID, make([]PartitionValue, len(fields))}
	for i, f := range fields {
		p.Values[i] = PartitionValue{f.Name, f.text(tuple[i])}
	}
	return p, err
}

func (d *describer) file(e *manifest.Entry) (info FileInfo, err error) {
	f := &e.File
	info = FileInfo{
		Path: f.Path, Format: f.Format, Content: f.Content, Rows: f.Records, Bytes: f.Size,
		SnapshotID: e.SnapshotID, SequenceNumber: e.SequenceNumber, DataFile: f.Target(),
	}
	if f.IsVector() {
		info.Bytes = f.ContentSize
	}
	for _, m := range f.Metrics {
		column, selected := d.projection.FindFieldByID(m.FieldID)
		if !selected {
			continue
		}
		text := func(v schema.Value) *string {
			return textOf(column.Type, v, func() string { return string(schema.AppendText(nil, column.Type, v, d.zone)) })
		}
		name, _ := d.projection.FindColumnName(m.FieldID)
		info.Columns = append(info.Columns, ColumnInfo{m.FieldID, name, m.Size, m.Values, m.Nulls, m.NaNs, Bounds{text(m.Lower), text(m.Upper)}})
	}
	info.Partition, err = d.partition(f.SpecID, f.Partition)
	return info, err
}

func (d *describer) partitions(ctx context.Context) ([]PartitionInfo, error) {
	type key struct {
		specID int
		tuple  string
	}
	type sum struct {
		PartitionInfo
		tuple  partition.Tuple
		newest int64
	}
	sums := map[key]*sum{}
	for e, err := range d.entries(ctx) {
		if err != nil {
			return nil, err
		}
		f := &e.File
		k := key{f.SpecID, f.Partition.Key()}
		p := sums[k]
		if p == nil {
			p = &sum{tuple: f.Partition.Clone(), newest: manifest.Unknown}
			if p.Partition, err = d.partition(f.SpecID, p.tuple); err != nil {
				return nil, err
			}
			sums[k] = p
		}
		if f.Content == manifest.Data {
			p.Rows, p.Files, p.Bytes = p.Rows+f.Records, p.Files+1, p.Bytes+f.Size
		} else {
			p.DeleteRows, p.DeleteFiles = p.DeleteRows+f.Records, p.DeleteFiles+1
		}
		if added := max(e.FileSequenceNumber, e.SequenceNumber); added >= p.newest {
			p.newest, p.SnapshotID = added, e.SnapshotID
		}
	}
	infos := make([]PartitionInfo, 0, len(sums))
	for _, p := range slices.SortedFunc(maps.Values(sums), func(a, b *sum) int {
		if specID := a.Partition.SpecID; specID == b.Partition.SpecID {
			return compareTuples(d.specs[specID], a.tuple, b.tuple)
		}
		return cmp.Compare(a.Partition.SpecID, b.Partition.SpecID)
	}) {
		infos = append(infos, p.PartitionInfo)
	}
	return infos, nil
}

// compareTuples puts null first.
func compareTuples(fields []specField, a, b partition.Tuple) int {
	for i, f := range fields {
		switch {
		case a[i] == nil && b[i] == nil:
		case a[i] == nil:
			return -1
		case b[i] == nil:
			return 1
		default:
			if order := schema.Compare(schema.KindOf(f.result), a[i], b[i]); order != 0 {
				return order
			}
		}
	}
	return 0
}

func (d *describer) manifests(ctx context.Context) ([]ManifestInfo, error) {
	list, err := snapshot.Manifests(ctx, d.entry.Files, d.entry.Metadata, d.snapshot)
	if err != nil {
		return nil, err
	}
	infos := make([]ManifestInfo, len(list))
	for i, m := range list {
		fields, err := d.spec(m.SpecID)
		if err != nil {
			return nil, err
		}
		infos[i] = ManifestInfo{m, map[string]Bounds{}}
		if len(m.Partitions) == len(fields) {
			for j, f := range fields {
				infos[i].Bounds[f.Name] = Bounds{f.text(m.Partitions[j].Lower), f.text(m.Partitions[j].Upper)}
			}
		}
	}
	return infos, nil
}
