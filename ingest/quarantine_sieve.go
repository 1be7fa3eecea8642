package ingest

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/schema"
)

// A record is one row as its file has it.
type record struct {
	text []byte
	line int
	// position sets it apart from the file's other records.
	position int64
	err      error
	// malformed tells that err is about its form, not its values.
	malformed bool
}

func (r record) because(err error) record {
	r.err = err
	return r
}

// reason leaves out the record's place, which is stored beside it.
func (r record) reason() string {
	column, cause := placed(r.err).Column, placed(r.err).Err
	if misfit, ok := errors.AsType[*schema.ValueError](cause); ok {
		column, cause = misfit.Column, misfit.Err
	}
	if column == "" {
		return cause.Error()
	}
	return fmt.Sprintf("column %q: %v", column, cause)
}

// isFaultOfFile tells the errors that put the file's other rows in doubt too.
func isFaultOfFile(err error) bool {
	return slices.ContainsFunc([]error{
		schema.ErrNoColumn, ErrAmbiguous, ErrEmptyRow, errOpenQuote, errNoRowEnd, errTooLong, errTooDeep, errTooManyColumns,
	}, func(fault error) bool { return errors.Is(err, fault) })
}

// A sieve parts one file's bad rows from its good ones. A nil sieve lets the first
// bad row fail the file.
type sieve struct {
	spool     *spool
	source    *source
	content   *xxh3.Hasher
	digest    xxh3.Uint128 // of content, once the file has been read
	rows, bad int64
	example   string
	// recordOf finds a row of the batch that is being yielded, which the table may yet refuse.
	recordOf func(row int) record
}

func (s *sieve) setAside(r record) error {
	if s.bad++; s.bad == 1 {
		s.example = fmt.Sprintf("line %d: %s", r.line, r.reason())
	}
	if s.spool == nil {
		return nil
	}
	return s.spool.add(spooled{int64(r.line), r.position, view(r.text), r.reason()})
}

// sievedRows bounds a chunk, each of whose rows may come to hold an error.
const sievedRows = 1 << 14

func (s *sieve) limit(rows int) int {
	if s == nil {
		return rows
	}
	return min(rows, sievedRows)
}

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

// passMalformed takes the outcome of inferring types from a whole chunk. If that
// failed, it goes through the records, without those that will be set aside.
func (s *sieve) passMalformed(err error, records iter.Seq[record]) error {
	if s == nil || err == nil {
		return err
	}
	for r := range records {
		if r.err != nil && (!r.malformed || isFaultOfFile(r.err)) {
			return atLine(r.line, r.err)
		}
	}
	return nil
}

// truncate takes back every value after the first n, and any part of one that an
// error left behind.
func (b *builder) truncate(n int) {
	for len(b.absent) > 0 && int(b.absent[len(b.absent)-1]) >= n {
		b.absent = b.absent[:len(b.absent)-1]
	}
	if b.length = n; b.leaf != nil {
		b.leaf.Truncate(n)
		return
	}
	for len(b.nulls) > 0 && b.nulls[len(b.nulls)-1] >= n {
		b.nulls = b.nulls[:len(b.nulls)-1]
	}
	if b.kind != schema.KindStruct {
		b.offsets = b.offsets[:n+1]
		n = int(b.offsets[n])
	}
	for _, child := range b.children {
		child.truncate(n)
	}
}
