package ingest

import (
	"errors"
	"fmt"
)

// The limits on text files.
const (
	// MaxRecordBytes is the longest line of CSV or object of JSON.
	MaxRecordBytes = 16 << 20
	// MaxColumns is the most columns in a file, nested ones included.
	MaxColumns = 10_000
	// MaxExpansion is how many times its size a gzipped file may grow, once it has
	// given more than ExpansionFreeBytes.
	MaxExpansion = 200
	// ExpansionFreeBytes is how much a gzipped file of any size may give.
	ExpansionFreeBytes = 32 << 20
)

var (
	// ErrEmpty is matched by the error for files that have no columns to infer.
	ErrEmpty = errors.New("the input is empty, so it has no columns")
	// ErrDelimiter is matched by the error for a file that two delimiters divide
	// equally well.
	ErrDelimiter = errors.New("the delimiter is ambiguous")
	// ErrTextEncoding is matched by the error for text that [Options.Encoding] does
	// not decode.
	ErrTextEncoding = errors.New("the text is in another encoding")
	// ErrEmptyRow is matched by the error for a CSV row without values, unless
	// [Options] settles what that is.
	ErrEmptyRow = errors.New("it has no values, so it may be a row of nulls or just a gap")
	// ErrExpansion is matched by the error for a gzipped file that passes [MaxExpansion].
	ErrExpansion = fmt.Errorf("it unzips to more than %d MiB and more than the limit of %d times its size, as a gzip bomb does; "+
		"if you trust it, unzip it first, or pipe it in through gzip -dc", ExpansionFreeBytes>>20, MaxExpansion)

	errRequired       = errors.New("it is required, and has no value")
	errTwice          = errors.New("it appears twice in one object")
	errTooManyColumns = fmt.Errorf("there are more columns than the limit of %d", MaxColumns)
	errTooLong        = fmt.Errorf("the record is longer than the limit of %d MiB; is a quote or bracket left open?", MaxRecordBytes>>20)
)

// Error is a fault in a file, with as much of its place as is known.
type Error struct {
	File string
	// Line counts from 1.
	Line int
	// Byte counts from 1. It is set in JSON arrays, which are often one line.
	Byte int64
	// Column is a name, or a dotted path.
	Column string
	Err    error
}

func (e *Error) Error() string {
	place := e.File
	if e.Line > 0 {
		place += fmt.Sprintf(", line %d", e.Line)
	}
	if e.Byte > 0 {
		place += fmt.Sprintf(", byte %d", e.Byte)
	}
	if e.Column != "" {
		place += fmt.Sprintf(", column %q", e.Column)
	}
	return place + ": " + e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// placed returns err as an *Error, for each caller on the way up to fill in the
// part of the place that it knows.
func placed(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	return &Error{Err: err}
}

func atLine(line int, err error) error {
	e := placed(err)
	e.Line = line
	return e
}

func inColumn(name string, err error) error {
	e := placed(err)
	if e.Column != "" {
		name += "." + e.Column
	}
	e.Column = name
	return e
}

func inFile(name string, err error) error {
	e := placed(err)
	e.File = name
	return e
}
