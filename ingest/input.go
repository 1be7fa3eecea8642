package ingest

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// EmptyRows says what to do with a line of CSV whose fields are all empty. A
// database writes a row of nulls so, and a spreadsheet a row that is not there.
type EmptyRows uint8

// The ways to treat an empty row.
const (
	// SkipGaps skips it, unless lakekit could have written it for a row of nulls,
	// which is so only if every column is text. That is [ErrEmptyRow].
	SkipGaps EmptyRows = iota
	SkipEmptyRows
	KeepEmptyRows // as rows of nulls
)

// Options says how to read files. The zero value suits files on the local disk
// whose names end in their format.
type Options struct {
	// Format overrides what the files' names say.
	Format Format
	// Delimiter overrides the one that the first lines of CSV or TSV show.
	Delimiter byte
	// Encoding is that of text without a byte-order mark, by a name that browsers
	// know, such as "windows-1252". The default is UTF-8.
	Encoding string
	// DecimalMark and DateOrder settle how all numbers and dates are spelled.
	DecimalMark DecimalMark
	DateOrder   DateOrder
	// EmptyRows settles what a CSV row without values is.
	EmptyRows EmptyRows
	// TotalsRow settles what a last row of CSV that seems to hold totals is.
	TotalsRow TotalsRow
	// HeaderLine, if it is set, is the line of CSV that has the header, counted from 1.
	HeaderLine int
	// Assume says how [Debezium] events encode values, where they do not tell.
	Assume Assumptions
	// Unavailable is the connector's unavailable.value.placeholder, if it has one
	// of its own.
	Unavailable string
	// Set gives columns a value, written as in a CSV file, in every row.
	Set map[string]string
	// FromName fills columns from the end of each file's location, by a pattern
	// such as "sales_{store}_{day}.csv". {day:10} is ten characters, and * is any.
	FromName string
	// FileColumn and TimeColumn name columns for each file's name, and for the time
	// at which the Input was made. A file that has a filled column itself must
	// leave it empty, or agree.
	FileColumn, TimeColumn string
	// Store opens locations; nil means one with no properties.
	Store storage.Store
	// Stdin is what the location "-" reads.
	Stdin io.Reader
	// OnProgress is told how many of a file's bytes have been read. The size of
	// a pipe is -1. It may be called from several goroutines.
	OnProgress func(file string, done, size int64)
}

// Input is a list of files to be read as one stream of rows. It is not safe for
// concurrent use.
type Input struct {
	sources []*source
	// omitEmpty has Schema leave out the columns that have no value.
	omitEmpty bool
}

// New returns the files at locations, which are opened when they are read.
func New(locations []string, o Options) *Input {
	if o.Store == nil {
		o.Store = storage.New(nil)
	}
	in, shared := &Input{}, &origin{}
	fills := newFilling(o)
	for _, location := range locations {
		in.sources = append(in.sources, &source{location: location, options: o, origin: shared, filling: fills})
	}
	return in
}

// Rows yields the files' rows in order, as batches in s. A timestamptz without an
// offset is read in zone. The method value is a table.Source.
//
// For an upsert, a batch has only the columns that its rows give, and a row names
// those of them that it lacks in table.KeepColumn.
func (in *Input) Rows(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		for _, src := range in.sources {
			more := true
			err := src.read(ctx, false, func(f file) error {
				for batch, err := range f.rows(ctx, s, zone) {
					if err != nil {
						return err
					}
					if more = batch.NumRows() == 0 || yield(batch, nil); !more {
						break
					}
				}
				return nil
			})
			if !more {
				return
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// Schema returns a schema that holds every column of every file without loss.
// It reads all the rows of text files, and keeps a pipe's in a temporary file so
// that [Input.Rows] can read them again.
func (in *Input) Schema(ctx context.Context) (*schema.Schema, error) {
	var all shape
	for _, src := range in.sources {
		err := src.read(ctx, true, func(f file) error {
			found, err := f.infer(ctx, nil)
			if err != nil {
				return err
			}
			found.adoptNames(&all)
			return all.merge(found)
		})
		if err != nil {
			return nil, err
		}
	}
	if t, hasValues := all.typeOfValues().(*schema.StructType); in.omitEmpty && hasValues {
		return schemaOf(t.FieldList)
	}
	return schemaOf(all.fields())
}

// Close removes the temporary copies of pipes.
func (in *Input) Close() error {
	var errs []error
	for _, src := range in.sources {
		errs = append(errs, src.removeCopy())
	}
	return errors.Join(errs...)
}

// file is an open file of one format. Only one of its methods is called.
type file interface {
	rows(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error]
	// infer takes the schema that the file is to be compared with, or nil. Only with one is
	// the reach of its numbers worth its cost.
	infer(ctx context.Context, onto *schema.Schema) (*shape, error)
	// identify writes all that decides the file's rows.
	identify(w io.Writer) error
}
