package output

import (
	"context"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/schema"
)

// Format is a way to write rows.
type Format string

// The formats.
const (
	Table   Format = "table"
	JSON    Format = "json"
	JSONL   Format = "jsonl"
	CSV     Format = "csv"
	Parquet Format = "parquet"
	Arrow   Format = "arrow"
)

// IsBinary reports whether the format is not text.
func (f Format) IsBinary() bool { return f == Parquet || f == Arrow }

// Printer says where and how to write.
type Printer struct {
	Out    io.Writer
	Format Format
	// Zone is the one in which a timestamptz is shown; nil is UTC.
	Zone *time.Location
	// Terminal says that Out is one, so that even CSV and JSON must not steer it.
	Terminal bool
	// EscapeFormulas keeps a spreadsheet from taking any text in CSV for a formula.
	EscapeFormulas bool
}

type batches = iter.Seq2[arrow.RecordBatch, error]

// Rows writes batches that are in s. After an error the output is left unfinished,
// so that where the format allows, a reader can tell.
func Rows(ctx context.Context, p Printer, s *schema.Schema, rows iter.Seq2[arrow.RecordBatch, error]) error {
	switch p.Format {
	case Table:
		return p.writeTable(s, rows)
	case JSON, JSONL:
		return p.writeJSON(ctx, s, rows)
	case CSV:
		return p.writeCSV(ctx, s, rows)
	case Parquet:
		return p.writeParquet(s, rows)
	case Arrow:
		return p.writeArrow(s, rows)
	}
	return fmt.Errorf("unknown output format %q", p.Format)
}

// Records writes structs as rows, with the columns that [schema.Of] gives them.
func Records[T any](ctx context.Context, p Printer, records []T) error {
	s, err := schema.Of[T]()
	if err != nil {
		return err
	}
	encoder, err := schema.NewEncoder[T](s)
	if err != nil {
		return err
	}
	return Rows(ctx, p, s, func(yield func(arrow.RecordBatch, error) bool) { yield(encoder.Encode(records)) })
}

// Record writes a lone result, which in JSON is an object rather than an array.
func Record[T any](ctx context.Context, p Printer, record T) error {
	if p.Format == JSON {
		p.Format = JSONL
	}
	return Records(ctx, p, []T{record})
}
