package schema

import (
	"errors"
	"fmt"
	"sort"
)

var (
	errRequired   = errors.New("it is null, but the column is required")
	errNotPointer = errors.New("it is null, which its Go field cannot hold; make the field a pointer or a sql.Null")
	errNilRow     = errors.New("the whole row is a nil pointer")
	errTooLarge   = errors.New("the column passes 2 GiB or 2 billion elements in one batch; use smaller batches")
)

// ValueError is the error for one value that does not fit where it is going.
type ValueError struct {
	// Column is the value's dotted path.
	Column string
	// Row counts from 0 in the batch or slice that held the value. Whoever has
	// cut longer input into batches adds the rows that came before.
	Row int64
	// Err says what is wrong with the value.
	Err error
}

// Error counts rows from 1, as people do.
func (e *ValueError) Error() string {
	return fmt.Sprintf("column %q, row %d: %v", e.Column, e.Row+1, e.Err)
}

// Unwrap returns e.Err.
func (e *ValueError) Unwrap() error { return e.Err }

// target is a field that values are on their way to.
type target struct {
	Field
	fullName string
	of       *Schema // that it is in, where former names count
}

func (t target) child(f Field) target {
	if t.fullName == "" {
		return target{f, f.Name, t.of}
	}
	return target{f, t.fullName + "." + f.Name, t.of}
}

func (t target) errorAt(row int, cause error) error {
	return &ValueError{Column: t.fullName, Row: int64(row), Err: cause}
}

func (t target) misfit(value string, cause error) error {
	return fmt.Errorf("%.60s does not fit %s: %w", value, FormatType(t.Type), cause)
}

// inParentRow turns the position in a child array that err may hold into the row
// of its parent.
func inParentRow(err error, rowOf func(position int) int) error {
	if bad, ok := errors.AsType[*ValueError](err); ok {
		bad.Row = int64(rowOf(int(bad.Row)))
	}
	return err
}

// listOf returns the function that finds which list holds an element.
func listOf(offsets []int32) func(element int) int {
	return func(element int) int {
		return sort.Search(len(offsets)-1, func(list int) bool { return int(offsets[list+1]) > element })
	}
}
