package schema

import "fmt"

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
