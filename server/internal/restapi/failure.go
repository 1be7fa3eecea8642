package restapi

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/server/internal/confine"
)

// A failure is an error as the protocol spells it.
type failure struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	Code    int    `json:"code"`
}

func (f *failure) Error() string { return f.Message }

func fail(code int, exception, format string, args ...any) *failure {
	return &failure{fmt.Sprintf(format, args...), exception, code}
}

func badRequest(format string, args ...any) *failure {
	return fail(http.StatusBadRequest, "IllegalArgumentException", format, args...)
}

func forbidden(format string, args ...any) *failure {
	return fail(http.StatusForbidden, "ForbiddenException", format, args...)
}

func alreadyExists(format string, args ...any) *failure {
	return fail(http.StatusConflict, "AlreadyExistsException", format, args...)
}

// commitFailed makes clients delete the commit's files, so it must be certain.
func commitFailed(message string) *failure {
	return fail(http.StatusConflict, "CommitFailedException", "%s", message)
}

func fileMissing(location string) *failure {
	return fail(http.StatusNotFound, "NotFoundException", "Failed to open input stream for file: %s", location)
}

func unreadable(err error) *failure {
	if limit, is := errors.AsType[*http.MaxBytesError](err); is {
		return fail(http.StatusRequestEntityTooLarge, "BadRequestException", "The request is larger than %d bytes", limit.Limit)
	}
	return fail(http.StatusBadRequest, "BadRequestException", "Cannot read the request: %.500v", err)
}

func (s subject) missing() *failure {
	if s.name.Table == "" {
		s.kind = aNamespace
	}
	return fail(http.StatusNotFound, "NoSuch"+string(s.kind)+"Exception", "%s does not exist: %.600s", s.kind, s)
}

func (s subject) takenBy(holder kind) *failure {
	if holder != s.kind {
		return alreadyExists("%s with same name already exists: %s", holder, s)
	}
	return alreadyExists("%s already exists: %s", holder, s)
}

// explain words an error of the library's. Whatever it does not know is the server's
// fault, which to a client that commits means that the outcome is unknown.
func (s subject) explain(err error) *failure {
	is := func(target error) bool { return errors.Is(err, target) }
	if is(catalog.ErrUnknown) { // first, whatever else it may match
		return fail(http.StatusInternalServerError, "CommitStateUnknownException", "%s", wording.Redact(err.Error()))
	}
	if f, worded := errors.AsType[*failure](err); worded {
		return f
	}
	switch {
	case is(catalog.ErrNoTable), is(catalog.ErrNoView):
		return s.missing()
	case is(catalog.ErrNoNamespace):
		return subject{name: catalog.Ident{Namespace: s.name.Namespace}}.missing()
	case is(catalog.ErrTableExists):
		return s.takenBy(aTable)
	case is(catalog.ErrViewExists):
		return s.takenBy(aView)
	case is(catalog.ErrNamespaceExists):
		return s.takenBy(aNamespace)
	case is(catalog.ErrNamespaceNotEmpty):
		return fail(http.StatusConflict, "NamespaceNotEmptyException", "Namespace %s is not empty", s)
	case is(catalog.ErrConflict), is(catalog.ErrReplaced):
		return commitFailed(metadata.JavaMessage(err))
	case is(confine.ErrOutside):
		return forbidden("%v", err)
	case is(metadata.ErrBadUpdate), is(catalog.ErrName), is(catalog.ErrProperty), is(catalog.ErrRepeatedTable):
		return badRequest("%s", metadata.JavaMessage(err))
	case is(catalog.ErrViewsUnsupported):
		return fail(http.StatusNotAcceptable, "UnsupportedOperationException", "%v", err)
	}
	return fail(http.StatusInternalServerError, "InternalServerError", "%s", wording.Redact(err.Error()))
}
