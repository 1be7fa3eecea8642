package table

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

// spans returns the pairs of snapshots between which rows may have been inserted.
// Only appends share one: netting across commits would make the target's rows depend
// on when it was brought up to date.
func (f *feed) spans() (spans [][2]*metadata.Snapshot, err error) {
	q := f.query
	if q.from == nil {
		return [][2]*metadata.Snapshot{{nil, q.snapshot}}, nil
	}
	line, err := commitsBetween(q.entry.Metadata, q.from, q.snapshot)
	parent, appending := q.from, false
	for _, snap := range line {
		switch operation := snap.Operation(); {
		case operation == "append" && appending:
			spans[len(spans)-1][1] = snap
		case operation != "delete" && operation != "replace":
			spans = append(spans, [2]*metadata.Snapshot{parent, snap})
		}
		parent, appending = snap, snap.Operation() == "append"
	}
	return spans, err
}

// rows is the upsert's [Source].
func (f *feed) rows(ctx context.Context, offered *schema.Schema, _ *time.Location) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if err := f.read(ctx, offered, yielding(yield)); err != nil && !errors.Is(err, errStopped) {
			yield(nil, f.source.named(err))
		}
	}
}

func (f *feed) read(ctx context.Context, offered *schema.Schema, consume func(arrow.RecordBatch) error) error {
	q := f.query
	columns, fields := sharedColumns(q.schema, offered)
	// Rows that have an order, though all the same, apply as they come and may repeat a key.
	ordered := !f.ownsOrder && !f.unordered && !slices.ContainsFunc(fields, func(f arrow.Field) bool { return f.Name == OrderColumn })
	if ordered {
		fields = append(fields, arrow.Field{Name: OrderColumn, Type: arrow.BinaryTypes.Binary})
	}
	given := arrow.NewSchema(fields, nil)
	spans, err := f.spans()
	if err != nil {
		return err
	}
	for _, span := range spans {
		_, inserted, err := q.net(ctx, span[0], span[1], columns)
		if err != nil {
			return err
		}
		for b, err := range q.read(ctx, inserted, columns) {
			if err != nil {
				return err
			}
			arrays := b.Columns()
			if ordered {
				arrays = append(slices.Clip(arrays), column.Repeat(arrow.BinaryTypes.Binary, []byte{}, int(b.NumRows())))
			}
			b = array.NewRecordBatch(given, arrays, b.NumRows())
			err = consume(b)
			if b.Release(); err != nil {
				return err
			}
		}
	}
	return nil
}

// sharedColumns returns the columns of source that target has, and the same under
// target's names. Either table may have renamed one since they were alike.
func sharedColumns(source, target *schema.Schema) (*schema.Schema, []arrow.Field) {
	theirs, ours := source.Fields(), target.Fields()
	names := make([]string, len(theirs))
	match := func(their, our int, err error) {
		if err == nil && names[their] == "" && !slices.Contains(names, ours[our].Name) {
			names[their] = ours[our].Name
		}
	}
	for their, f := range theirs {
		if our := slices.IndexFunc(ours, func(other schema.Field) bool { return other.Name == f.Name }); our >= 0 {
			match(their, our, nil)
		}
	}
	for their, f := range theirs {
		our, err := schema.Member(target, ours, f.Name)
		match(their, our, err)
	}
	for our, f := range ours {
		their, err := schema.Member(source, theirs, f.Name)
		match(their, our, err)
	}
	var shared []schema.Field
	var renamed []arrow.Field
	for i, f := range schema.ToArrow(source).Fields() {
		if f.Name = names[i]; f.Name != "" {
			shared, renamed = append(shared, theirs[i]), append(renamed, arrow.Field{Name: f.Name, Type: f.Type, Nullable: f.Nullable})
		}
	}
	return iceberg.NewSchema(source.ID, shared...), renamed
}
