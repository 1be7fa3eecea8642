package stream

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

const (
	// chunkSize keeps cheap the copying that a growing buffer does under the mutex.
	chunkSize = 1 << 20
	// maxCallSize keeps a chunk below the 2 GiB that an Arrow column can hold.
	maxCallSize = 1 << 30
)

// A layout binds T to one version of the table's schema, partition spec and row rules.
type layout[T any] struct {
	schema   *schema.Schema
	specID   int
	rules    table.RowRules
	checks   map[string]string // the properties that the rules came from
	encoder  *schema.Encoder[T]
	splitter *partition.Splitter
	// mayOverflow tells that a value can fit its column plainly, and yet have no
	// partition: truncating rounds a number down, perhaps out of its type's range.
	mayOverflow bool
}

// checksFor returns the checks that bind rows on a branch.
func checksFor(meta *metadata.Table, branch string) map[string]string {
	checks := map[string]string{}
	for key, value := range meta.Properties {
		if branch == metadata.Main && table.IsCheckProperty(key) {
			checks[key] = value
		}
	}
	return checks
}

func newLayout[T any](meta *metadata.Table, checks map[string]string) (_ *layout[T], err error) {
	l := &layout[T]{schema: meta.Schema(), specID: meta.Spec().ID(), checks: checks}
	if len(checks) > 0 {
		if l.rules, err = table.RowRulesOf(meta); err != nil {
			return nil, err
		}
	}
	if l.encoder, err = schema.NewEncoder[T](l.schema); err != nil {
		return nil, err
	}
	if l.splitter, err = partition.NewSplitter(meta.Spec(), l.schema); err != nil {
		return nil, err
	}
	for _, f := range meta.Spec().Fields() {
		if _, truncates := f.Transform.(iceberg.TruncateTransform); truncates {
			source, _ := schema.FindID(l.schema, f.SourceID()) // the splitter found it
			k := schema.KindOf(source.Type)
			l.mayOverflow = l.mayOverflow || k != schema.KindString && k != schema.KindBinary
		}
	}
	return l, nil
}

// check returns the size of rows, or the error with which they would fail a commit.
func (l *layout[T]) check(rows []T) (size int64, err error) {
	size, plain := l.encoder.Measure(rows)
	if !plain || l.mayOverflow || !l.rules.Empty() {
		if size, err = l.rehearse(rows); err != nil {
			return 0, err
		}
	}
	if size > maxCallSize {
		return 0, fmt.Errorf("one call adds at most %d MiB of rows, not %d; use the table's Append", maxCallSize>>20, size>>20)
	}
	return size, nil
}

func (l *layout[T]) rehearse(rows []T) (size int64, err error) {
	encoded, err := l.encoder.Encode(rows)
	if err != nil {
		return 0, err
	}
	defer encoded.Release()
	for _, column := range encoded.Columns() {
		size += int64(column.Data().SizeInBytes())
	}
	if _, err = l.splitter.Split(encoded); err != nil {
		return 0, err
	}
	return size, l.rules.Admit(encoded)
}

// A batch is the rows of one commit. The writer's mutex guards it until it is
// sealed, and then it belongs to the goroutine that commits.
type batch[T any] struct {
	chunks        []*chunk[T]
	size          int64
	checkpoint    string
	hasCheckpoint bool

	timer   *time.Timer
	due     bool
	sealed  chan struct{}
	outcome *outcome
}

// A chunk holds rows that were checked against one layout.
type chunk[T any] struct {
	layout  *layout[T]
	size    int64
	buffer  *schema.Buffer[T] // until they are encoded
	encoded arrow.RecordBatch
}

func (b *batch[T]) add(l *layout[T], rows []T, size int64) {
	if len(rows) == 0 {
		return
	}
	if n := len(b.chunks); n == 0 || b.chunks[n-1].layout != l || b.chunks[n-1].size >= chunkSize {
		b.chunks = append(b.chunks, &chunk[T]{layout: l, buffer: l.encoder.NewBuffer(len(rows))})
	}
	last := b.chunks[len(b.chunks)-1]
	last.buffer.Add(rows)
	last.size += size
	b.size += size
}

// source is a [table.Source] that can be read again, for another try.
func (b *batch[T]) source(_ context.Context, s *schema.Schema, _ *time.Location) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for _, c := range b.chunks {
			rows, err := c.in(s)
			if err != nil {
				yield(nil, &lastingError{err})
				return
			}
			if !yield(rows, nil) {
				return
			}
		}
	}
}

// in returns the rows in schema s.
func (c *chunk[T]) in(s *schema.Schema) (_ arrow.RecordBatch, err error) {
	if c.encoded == nil {
		if c.encoded, err = c.buffer.Finish(); err != nil {
			return nil, err
		}
		c.buffer = nil
	}
	if s.ID == c.layout.schema.ID {
		return c.encoded, nil
	}
	// The schema changed while the rows waited. Arrow columns are matched by name,
	// so the rows go back through T, whose tags may pin field IDs.
	decoder, err := schema.NewDecoder[T](c.layout.schema)
	if err != nil {
		return nil, err
	}
	rows, err := decoder.Decode(nil, c.encoded)
	if err != nil {
		return nil, err
	}
	encoder, err := schema.NewEncoder[T](s)
	if err != nil {
		return nil, err
	}
	return encoder.Encode(rows)
}
