package ingest

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/merge"
	"github.com/lakekit/lakekit/schema"
)

func (f *filledFile) infer(ctx context.Context, onto *schema.Schema) (*shape, error) {
	found, err := f.file.infer(ctx, onto)
	if err != nil || found.seen == 0 {
		return found, err
	}
	guess := newGuesser()
	for _, fill := range f.fills {
		member, err := found.memberLike(fill.column)
		switch {
		case err != nil:
			return nil, err
		case member.declared != nil:
		case fill.declared != nil:
			member.declared = fill.declared
		default:
			member.reach.note(fill.text)
			guess.observe(member, fill.text, anyScalar)
		}
	}
	return found, nil
}

// A boundFill has found its column, and has its value in that type.
type boundFill struct {
	fill
	field schema.Field
	value schema.Value
}

func (f *filledFile) rows(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		fills, unfilled, err := bindFills(f.fills, s, zone)
		if err != nil {
			yield(nil, err)
			return
		}
		var earlierRows int64
		for batch, err := range f.file.rows(ctx, unfilled, zone) {
			if err == nil {
				batch, err = withFills(batch, fills, earlierRows, zone)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			earlierRows += batch.NumRows()
			more := yield(batch, nil)
			if batch.Release(); !more {
				return
			}
		}
	}
}

// bindFills also returns the schema to read the file in, which does not ask it for
// the filled columns.
func bindFills(fills []fill, s *schema.Schema, zone *time.Location) ([]boundFill, *schema.Schema, error) {
	bound, fields := make([]boundFill, len(fills)), slices.Clone(s.Fields())
	for i, f := range fills {
		position, err := schema.MemberLike(s, fields, f.column)
		if err != nil {
			return nil, nil, fmt.Errorf("the table has %w", err)
		}
		field := &fields[position]
		if slices.ContainsFunc(bound[:i], func(b boundFill) bool { return b.field.ID == field.ID }) {
			return nil, nil, fmt.Errorf("column %q is filled twice", field.Name)
		}
		if !schema.KindOf(field.Type).IsPrimitive() {
			return nil, nil, inColumn(field.Name, fmt.Errorf("it is %s, which one value cannot fill", schema.FormatType(field.Type)))
		}
		f.text = f.textFor(field.Type, zone)
		value, err := schema.TextParser(field.Type, zone)([]byte{}, f.text)
		if err != nil {
			return nil, nil, inColumn(field.Name, fmt.Errorf("%s %.60q: %w", f.by, f.text, err))
		}
		bound[i] = boundFill{f, *field, value}
		field.Required, field.WriteDefault = false, nil
		if merge.IsOffered(s) { // so that no row asks to keep what it had
			if err := schema.WriteDefault.Set(field, value); err != nil {
				return nil, nil, inColumn(field.Name, err)
			}
		}
	}
	return bound, schema.Derive(s, s.IdentifierFieldIDs, fields), nil
}

// withFills takes a batch whose columns have the table's names and types.
func withFills(batch arrow.RecordBatch, fills []boundFill, earlierRows int64, zone *time.Location) (arrow.RecordBatch, error) {
	fields, arrays := batch.Schema().Fields(), slices.Clone(batch.Columns())
	for _, f := range fills {
		filled := column.Repeat(schema.ArrowType(f.field.Type), f.value, int(batch.NumRows()))
		i := slices.IndexFunc(fields, func(own arrow.Field) bool { return own.Name == f.field.Name })
		if i < 0 {
			fields, arrays = append(fields, arrow.Field{Name: f.field.Name, Type: filled.DataType()}), append(arrays, filled)
			continue
		}
		if err := f.checkAgreement(arrays[i], earlierRows, zone); err != nil {
			return nil, inColumn(f.field.Name, err)
		}
		arrays[i], fields[i].Nullable = filled, !f.field.Required
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, batch.NumRows()), nil
}

// checkAgreement lets the file's own column be empty, or say the same.
func (f boundFill) checkAgreement(own arrow.Array, earlierRows int64, zone *time.Location) error {
	cells := column.NewCells(own)
	for from, to := range column.ValidRuns(own, 0, own.Len()) {
		for row := from; row < to; row++ {
			if value := cells.At(row); !bytes.Equal(value, f.value) {
				return fmt.Errorf("row %d has %.60q, but %s %.60q", earlierRows+int64(row)+1, schema.AppendText(nil, f.field.Type, value, zone), f.by, f.text)
			}
		}
	}
	return nil
}
