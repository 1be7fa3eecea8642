package rest

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/lakekit/lakekit/catalog"
)

// statusTokenExpired is the protocol's own.
const statusTokenExpired = 419

// A failure is a request that had no good reply.
type failure struct {
	cause         error // if there was no whole reply
	status        int
	kind, message string
	retryAfter    time.Duration
}

func (f *failure) Error() string {
	if f.cause != nil {
		return f.cause.Error()
	}
	text := strings.TrimSpace(fmt.Sprintf("the catalog answered %d %s", f.status, http.StatusText(f.status)))
	if f.message != "" {
		text += fmt.Sprintf(": %.500q", f.message)
	}
	switch {
	case f.status < 400:
		text += "; lakekit does not follow that redirect, so give the URI that it leads to"
	case f.unauthorized():
		text += "; check the property token or credential"
	}
	return text
}

func (f *failure) Unwrap() error { return f.cause }

func (f *failure) unauthorized() bool {
	return f.status == http.StatusUnauthorized || f.status == statusTokenExpired
}

// passing tells whether another try may fare better.
func (f *failure) passing() bool {
	return f.cause != nil && !f.untrusted() || f.status >= 500 || f.status == http.StatusRequestTimeout
}

func (f *failure) untrusted() bool {
	_, is := errors.AsType[*tls.CertificateVerificationError](f.cause)
	return is
}

// mayHaveActed tells whether the server may have carried the request out, or may yet.
func (f *failure) mayHaveActed() bool {
	if op, ok := errors.AsType[*net.OpError](f.cause); ok && op.Op == "dial" {
		return false
	}
	return f.passing() || f.status == http.StatusSeeOther || f.kind == "CommitStateUnknownException"
}

func mayHaveActed(err error) bool {
	f, failed := errors.AsType[*failure](err)
	return failed && f.mayHaveActed()
}

// statusOf returns 0 for an error that is no answer of the server's.
func statusOf(err error) int {
	if f, failed := errors.AsType[*failure](err); failed {
		return f.status
	}
	return 0
}

func kindOf(err error) string {
	if f, failed := errors.AsType[*failure](err); failed {
		return f.kind
	}
	return ""
}

// meanings gives the errors that statuses stand for in the reply to one request.
type meanings map[int]error

// of words an error about a table or namespace.
func (m meanings) of(err error, subject string) error {
	switch meaning := m[statusOf(err)]; {
	case err == nil:
		return nil
	// Java answers 404 too if the table is there, but its metadata file is not.
	case meaning != nil && kindOf(err) != "NotFoundException":
		return fmt.Errorf("%w: %s", meaning, subject)
	}
	return fmt.Errorf("%s: %w", subject, err)
}

// ofChange is for a request that changes something.
func (m meanings) ofChange(err error, subject string) error {
	if mayHaveActed(err) {
		return fmt.Errorf("%s: %w: %s", subject, catalog.ErrUnknown, err.Error())
	}
	return m.of(err, subject)
}

var (
	noTable     = meanings{http.StatusNotFound: catalog.ErrNoTable}
	noNamespace = meanings{http.StatusNotFound: catalog.ErrNoNamespace}
	newTable    = meanings{http.StatusNotFound: catalog.ErrNoNamespace, http.StatusConflict: catalog.ErrTableExists}
)
