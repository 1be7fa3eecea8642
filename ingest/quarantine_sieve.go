package ingest

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/zeebo/xxh3"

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
