package metadata

import "errors"

var (
	// ErrInvalid reports metadata that is damaged or past a limit.
	ErrInvalid = errors.New("invalid table metadata")
	// ErrVersion reports a format version that is not supported.
	ErrVersion = errors.New("unsupported format version")
	// ErrNoSnapshot reports an ID, a name or a time that leads to no snapshot.
	ErrNoSnapshot = errors.New("no such snapshot")
	// ErrConflict reports a change that was made for an earlier state of the
	// table. It may succeed if it is made again for the current one.
	ErrConflict = errors.New("commit conflict")
	// ErrReplaced reports that a name now belongs to another table than the one
	// that a change was made for. Trying again does not help.
	ErrReplaced = errors.New("the table was dropped and made again")
)
