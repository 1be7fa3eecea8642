package maintenance

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/table"
)

// checkRows reads a Parquet file to its end. It measures the cells itself, and not as
// the writer does, so that a mistake of the writer's is not made twice.
func (s suspect) checkRows(ctx context.Context, snap *metadata.Snapshot, f *manifest.DataFile) error {
	v := s.v
	columns, err := v.columnsOf(snap, f)
	if err != nil {
		return err
	}
	var tallies []*cellTally
	for _, m := range f.Metrics {
		if c, ok := schema.FindID(columns, m.FieldID); ok && schema.KindOf(c.Type).IsPrimitive() && schema.IsStored(c.Type) {
			tallies = append(tallies, &cellTally{column: c, kind: schema.KindOf(c.Type), stated: m})
		}
	}
	checkPartition := s.partitionCheck(columns, f)
	o := rowio.ReadOptions{Schema: columns, Budget: v.table.MemoryBudget() / int64(runtime.GOMAXPROCS(0))}
	for b, err := range rowio.Read(ctx, v.files, v.meta, []snapshot.Task{snapshot.TaskOf(f)}, o) {
		if err != nil {
			return err
		}
		for _, t := range tallies {
			t.observe(b)
		}
		if err := checkPartition(b); err != nil {
			return err
		}
		if f.Content == manifest.PositionDeletes {
			s.noteLastPositions(b, f.ReferencedDataFile)
		}
		v.mu.Lock()
		v.report.RowsRead += b.NumRows()
		v.table.ReportProgress(table.Progress{Done: v.report.RowsRead})
		v.mu.Unlock()
	}
	for _, t := range tallies {
		t.judge(s)
	}
	return nil
}

// columnsOf returns the columns to read of a file.
func (v *verifier) columnsOf(snap *metadata.Snapshot, f *manifest.DataFile) (*schema.Schema, error) {
	if f.Content == manifest.PositionDeletes {
		return rowio.PositionSchema(), nil
	}
	all, err := v.meta.SchemaOf(snap)
	if err != nil {
		all = v.meta.Schema() // the snapshot's fault, and reported as such
	}
	if f.Content == manifest.Data {
		return iceberg.NewSchema(0, slices.DeleteFunc(slices.Clone(all.Fields()), hasUnreadableValues)...), nil
	}
	var keys []schema.Field
	for _, id := range f.EqualityIDs {
		having, err := v.meta.SchemaWith(id)
		if err != nil {
			return nil, err
		}
		var c schema.Column
		if having != nil {
			c, _ = schema.FindID(having, id)
		}
		if c.Path == nil {
			return nil, fmt.Errorf("it deletes by field %d, which no schema of the table has as a column", id)
		}
		if len(c.Path) == 1 { // a struct around a key may have required fields that the file lacks
			keys = append(keys, c.Field)
		}
	}
	return iceberg.NewSchema(0, keys...), nil
}

func hasUnreadableValues(f schema.Field) bool {
	kind := schema.KindOf(f.Type)
	return kind == schema.KindUnsupported || kind == schema.KindOpaque || slices.ContainsFunc(schema.Children(f.Type), hasUnreadableValues)
}

// partitionCheck returns a function that finds rows outside a data file's partition.
func (s suspect) partitionCheck(columns *schema.Schema, f *manifest.DataFile) func(arrow.RecordBatch) error {
	nothing := func(arrow.RecordBatch) error { return nil }
	if f.Content != manifest.Data || len(f.Partition) == 0 {
		return nothing
	}
	// Its manifest was decoded by these.
	spec, _ := s.v.meta.SpecByID(f.SpecID)
	types, _ := s.v.meta.PartitionTypes(f.SpecID)
	splitter, err := partition.NewSplitter(spec, columns)
	if err != nil {
		s.warn(FaultUnchecked, "its partition was not checked: %v", err)
		return nothing
	}
	strayed := false
	return func(b arrow.RecordBatch) error {
		groups, err := splitter.Split(b)
		for _, g := range groups {
			for i, found := range g.Tuple {
				stated := f.Partition[i]
				_, void := spec.Field(i).Transform.(iceberg.VoidTransform)
				same := (found == nil) == (stated == nil) && (found == nil || schema.Compare(schema.KindOf(types[i]), found, stated) == 0)
				if !same && !void && !strayed {
					strayed = true
					s.fault(FaultPartition, "it is in partition %s, but has rows of %s",
						partition.Path(spec, columns, f.Partition), partition.Path(spec, columns, g.Tuple))
				}
			}
		}
		return err
	}
}

// A cellTally measures one column of one file.
type cellTally struct {
	column schema.Column
	kind   schema.Kind
	stated schema.Metrics

	values, nulls, nans int64
	least, most         schema.Value
}

func (t *cellTally) observe(b arrow.RecordBatch) {
	cells, rows := column.NewCells(column.Leaf(b, t.column.Path)), int(b.NumRows())
	t.values += int64(rows)
	for i := range rows {
		switch v := schema.Value(cells.At(i)); {
		case v == nil:
			t.nulls++
		case v.IsNaN(t.kind):
			t.nans++
		case t.least == nil:
			t.least, t.most = slices.Clone(v), slices.Clone(v)
		case schema.Compare(t.kind, v, t.most) > 0:
			t.most = append(t.most[:0], v...)
		case schema.Compare(t.kind, v, t.least) < 0:
			t.least = append(t.least[:0], v...)
		}
	}
}

func (t *cellTally) judge(s suspect) {
	count := func(what string, found, stated int64) {
		if stated >= 0 && found != stated {
			s.fault(FaultMetrics, "column %q has %d %s, but its manifest says %d", t.column.FullName, found, what, stated)
		}
	}
	// Of a float in a struct, Iceberg Java leaves out the rows where the struct is null.
	if !t.kind.IsFloat() || len(t.column.Path) == 1 || t.stated.Values == t.values {
		count("values", t.values, t.stated.Values)
		count("nulls", t.nulls, t.stated.Nulls)
	}
	count("NaNs", t.nans, t.stated.NaNs)
	if t.least == nil {
		return
	}
	// Bounds are held to what a scan would conclude from them.
	bounds := filter.Range{Lower: t.stated.Lower, Upper: t.stated.Upper}
	for _, v := range []schema.Value{t.least, t.most} {
		if !bounds.Meets(t.kind, filter.Exactly(t.kind, v)) {
			s.fault(FaultBounds, "column %q has the value %s, outside its bounds %s to %s",
				t.column.FullName, t.text(v), t.text(bounds.Lower), t.text(bounds.Upper))
		}
	}
}

func (t *cellTally) text(v schema.Value) string {
	if v = t.kind.Widened(v); v == nil || !t.kind.Decodes(v) {
		return "(none)"
	}
	return fmt.Sprintf("%.60q", schema.AppendText(nil, t.column.Type, v, nil))
}
