package metadata

import (
	"errors"
	"fmt"
)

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
	// ErrBadUpdate reports an update, a requirement or a definition that is malformed
	// or not allowed. Trying again does not help.
	ErrBadUpdate = errors.New("bad update")
)

// A refusal is an [ErrBadUpdate] with the text of its cause.
type refusal struct{ error }

func (r refusal) Unwrap() []error { return []error{ErrBadUpdate, r.error} }

// refuse marks as an [ErrBadUpdate] any error but a conflict.
func refuse(err error) error {
	if err == nil || errors.Is(err, ErrConflict) {
		return err
	}
	return refusal{err}
}

// A javaError also has the words in which Iceberg's Java library reports it.
type javaError struct {
	error
	message string
}

func (e javaError) Unwrap() error { return e.error }

func inJava(err error, format string, args ...any) error {
	return javaError{err, fmt.Sprintf(format, args...)}
}

// JavaMessage returns an error's text for a REST reply. Clients match on the words
// that Iceberg's Java library has for some failures, so it uses those.
func JavaMessage(err error) string {
	if e, ok := errors.AsType[javaError](err); ok {
		return e.message
	}
	return err.Error()
}
