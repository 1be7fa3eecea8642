package rowio

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

func hasLineage(meta *metadata.Table) bool { return meta.FormatVersion >= 3 }

// WithLineage returns s, one of the table's schemas, followed from format version 3
// by _row_id and _last_updated_sequence_number. A projection of them gives each
// row's own values, or else those that it inherits.
func WithLineage(meta *metadata.Table, s *schema.Schema) *schema.Schema {
	if !hasLineage(meta) {
		return s
	}
	fields := s.Fields()
	for _, f := range []schema.Field{
		{ID: datafile.RowIDField, Name: "_row_id", Type: schema.Long},
		{ID: datafile.LastUpdatedField, Name: "_last_updated_sequence_number", Type: schema.Long},
	} {
		for slices.ContainsFunc(fields, func(own schema.Field) bool { return own.Name == f.Name }) {
			f.Name += "_" // the table's column keeps its name, and files go by ID
		}
		fields = append(fields, f)
	}
	return schema.Derive(s, s.IdentifierFieldIDs, fields)
}

// RewriteSchema returns the columns that a row takes along to another file.
func RewriteSchema(meta *metadata.Table) *schema.Schema { return WithLineage(meta, meta.Schema()) }

// MarkUpdated returns b, a batch in [RewriteSchema], with rows that take the sequence
// number of the commit that writes them. The result is valid for as long as b is,
// and needs no release.
func MarkUpdated(meta *metadata.Table, b arrow.RecordBatch) arrow.RecordBatch {
	if !hasLineage(meta) {
		return b
	}
	columns := slices.Clone(b.Columns())
	columns[meta.Schema().NumFields()+1] = column.Repeat(arrow.PrimitiveTypes.Int64, nil, int(b.NumRows()))
	return array.NewRecordBatch(b.Schema(), columns, b.NumRows())
}
