package ingest

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/internal/merge"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

type parquetFile struct {
	file  storage.File
	sieve *sieve
}

// parquetLabel stands for the file in the reader's errors, which [Error] names.
const parquetLabel = "Parquet"

func (f *parquetFile) rows(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		own, batches, err := rowio.ReadParquet(ctx, f.file, parquetLabel)
		if err != nil {
			yield(nil, err)
			return
		}
		var earlierRows int64
		for batch, err := range batches {
			if err == nil {
				batch, err = f.sieve.conform(ctx, batch, own, func(b arrow.RecordBatch) (arrow.RecordBatch, error) {
					return conform(b, s, zone)
				})
			}
			if misfit, ok := errors.AsType[*schema.ValueError](err); ok {
				misfit.Row += earlierRows
			}
			if err != nil {
				yield(nil, err)
				return
			}
			earlierRows += batch.NumRows()
			more := yield(batch, nil)
			batch.Release()
			if !more {
				return
			}
		}
	}
}

// conform is [schema.Conform] for a file's batch, whose names may be spelled otherwise.
func conform(batch arrow.RecordBatch, s *schema.Schema, zone *time.Location) (_ arrow.RecordBatch, err error) {
	batch = withTableNames(batch, s)
	defer batch.Release()
	if merge.IsOffered(s) {
		if s, err = givenPart(s, batch); err != nil {
			return nil, err
		}
	}
	return schema.Conform(batch, s, zone)
}

func (f *parquetFile) infer(ctx context.Context, _ *schema.Schema) (*shape, error) {
	opened, s, err := datafile.OpenAsIs(ctx, f.file, parquetLabel, chunkBytes)
	if err != nil {
		return nil, err
	}
	found := &shape{seen: sawObject}
	for i, field := range s.Fields() {
		member, err := found.member([]byte(field.Name))
		if err != nil {
			return nil, err
		}
		if opened.HasType(i) {
			member.declared, member.required = field.Type, field.Required
		}
	}
	return found, nil
}
