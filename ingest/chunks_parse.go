package ingest

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/parallel"
)

// A chunkParser reads the chunks of one format.
type chunkParser[C anyChunk] struct {
	// whole is the quick way, which stops at the first error.
	whole  func(c C) (arrow.RecordBatch, error)
	newRow func(c C) *builder
	// records adds each record to row, unless that is nil, and yields how it went.
	records func(c C, row *builder) iter.Seq[record]
}

// sifted is a chunk's good rows, and its bad records.
type sifted[C anyChunk] struct {
	chunk     C
	batch     arrow.RecordBatch
	good, bad []record // both nil if the chunk was read whole
}

// anyChunk is a [chunk] of some format.
type anyChunk interface {
	bytes() []byte
	recycle()
}

func (c chunk) bytes() []byte { return c.data }

// parseChunks yields the rows of each chunk, and has s set the bad ones aside.
func parseChunks[C anyChunk](ctx context.Context, s *sieve, chunks iter.Seq2[C, error], p chunkParser[C]) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		if yield = releasing(yield); s == nil {
			parallel.Map(ctx, chunks, func(c C) (arrow.RecordBatch, error) {
				defer c.recycle()
				return p.whole(c)
			})(yield)
			return
		}
		for part, err := range parallel.Map(ctx, chunks, p.sift) {
			for i := 0; i < len(part.bad) && err == nil; i++ {
				err = s.setAside(part.bad[i])
			}
			if err != nil {
				yield(nil, err)
				return
			}
			_, _ = s.content.Write(part.chunk.bytes()) // a hash does not fail
			s.rows += part.batch.NumRows() + int64(len(part.bad))
			s.recordOf = func(row int) record {
				if part.good == nil {
					part.good = slices.Collect(p.records(part.chunk, nil))
				}
				return part.good[row]
			}
			if !yield(part.batch, nil) {
				return
			}
			part.chunk.recycle()
		}
	}
}

// sift reads a chunk record by record only if it cannot be read whole.
func (p chunkParser[C]) sift(c C) (part sifted[C], err error) {
	part.chunk = c
	if part.batch, err = p.whole(c); err == nil {
		return part, nil
	}
	row := p.newRow(c)
	for r := range p.records(c, row) {
		switch {
		case r.err == nil:
			part.good = append(part.good, r)
		case isFaultOfFile(r.err):
			return part, atLine(r.line, r.err)
		default:
			part.bad = append(part.bad, r)
			row.truncate(len(part.good))
		}
	}
	part.batch, err = row.batch()
	return part, err
}
