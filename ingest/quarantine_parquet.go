package ingest

import (
	"bytes"
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/sift"
	"github.com/lakekit/lakekit/schema"
)

// conform returns what convert makes of a batch of a Parquet file, whose schema is
// own, without the rows that it refuses.
func (s *sieve) conform(ctx context.Context, batch arrow.RecordBatch, own *schema.Schema, convert func(arrow.RecordBatch) (arrow.RecordBatch, error)) (arrow.RecordBatch, error) {
	converted, err := convert(batch)
	if s == nil || err != nil && !sift.IsBadRow(err) {
		return converted, err
	}
	earlier := s.rows
	s.rows += batch.NumRows()
	recordAt := func(row int) record {
		number := earlier + int64(row) + 1
		return record{text: rowText(ctx, batch, own, row), line: int(number), position: number}
	}
	if s.recordOf = recordAt; err == nil {
		return converted, nil
	}
	good, err := sift.Rows(batch, func(part arrow.RecordBatch) error {
		converted, err := convert(part)
		if err == nil {
			converted.Release()
		}
		return err
	}, func(row int, cause error) error { return s.setAside(recordAt(row).because(cause)) })
	if err != nil {
		return nil, err
	}
	s.recordOf = func(row int) record { return recordAt(int(good[row])) }
	return convert(column.TakeBatch(batch, good))
}

// rowText writes a row in JSON. One with a string that is not UTF-8 has no such form,
// and is a list of its values, with Go's escapes.
func rowText(ctx context.Context, batch arrow.RecordBatch, own *schema.Schema, row int) []byte {
	one := column.TakeBatch(batch, []int32{int32(row)})
	var text bytes.Buffer
	err := output.Rows(context.WithoutCancel(ctx), output.Printer{Out: &text, Format: output.JSONL}, own,
		func(yield func(arrow.RecordBatch, error) bool) { yield(one, nil) })
	if err != nil {
		return fmt.Append(nil, one.Columns())
	}
	return bytes.TrimSpace(text.Bytes())
}
