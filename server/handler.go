package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/server/internal/access"
	"github.com/lakekit/lakekit/server/internal/restapi"
)

const (
	tokenPath   = "/v1/oauth/tokens"
	healthPath  = "/healthz"
	metricsPath = "/metrics"

	healthTimeout = 5 * time.Second
)

// ServeHTTP answers one request. In another's [http.Server] it keeps the rules of
// [Server.Listen] for each connection, but the limits on slow clients are that server's.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	started := time.Now()
	ctx, cancel := context.WithTimeout(r.Context(), s.limits.work)
	defer cancel()
	r = r.WithContext(ctx)
	r.Pattern = "" // an outer mux's
	r.Body = http.MaxBytesReader(w, r.Body, maxBodySize)
	w.Header().Set("X-Content-Type-Options", "nosniff")

	reply := &statusWriter{ResponseWriter: w}
	route := s.route(reply, r, started)
	s.metrics.served(cmp.Or(route, "other"), cmp.Or(reply.status, http.StatusOK), time.Since(started))
}

// route returns the pattern that the request matched. It does not use a ServeMux, which
// would clean the path, where ".." can be a table's name.
func (s *Server) route(w http.ResponseWriter, r *http.Request, now time.Time) string {
	if err := s.admit(r); err != nil {
		refuse(w, r, http.StatusForbidden, "ForbiddenException", err)
		return ""
	}
	switch r.URL.Path {
	case healthPath:
		s.serveHealth(w, r)
		return healthPath
	case tokenPath:
		if wrong := s.keys.ServeToken(w, r, now); wrong {
			s.logWrongToken(r)
		}
		return tokenPath
	}
	who, err := s.keys.Authenticate(r, now)
	if err != nil {
		s.challenge(w, r, err)
		return ""
	}
	r = r.WithContext(access.With(r.Context(), who, &s.log))
	switch {
	case r.ContentLength > maxBodySize:
		refuse(w, r, http.StatusRequestEntityTooLarge, "BadRequestException", fmt.Errorf("the request has %d bytes, and the limit is %d", r.ContentLength, maxBodySize))
	case r.URL.Path == metricsPath:
		s.metrics.handler.ServeHTTP(w, r)
		return metricsPath
	case isAPI(r):
		s.api.ServeHTTP(w, r)
	default:
		s.console.ServeHTTP(w, r)
		return "console"
	}
	return r.Pattern
}

func isAPI(r *http.Request) bool { return r.URL.Path == "/v1" || strings.HasPrefix(r.URL.Path, "/v1/") }

func (s *Server) admit(r *http.Request) error {
	if address, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok {
		if err := s.checkExposure(address, r.TLS != nil); err != nil {
			return err
		}
	}
	return s.site.Check(r)
}

// challenge makes a browser ask for a name and token.
func (s *Server) challenge(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, access.ErrBadToken) {
		s.logWrongToken(r)
	}
	if isAPI(r) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="lakekit"`)
	} else {
		w.Header().Set("WWW-Authenticate", `Basic realm="lakekit", charset="UTF-8"`)
		err = fmt.Errorf("%w: sign in with its name, and the token for a password", err)
	}
	refuse(w, r, http.StatusUnauthorized, "NotAuthorizedException", err)
}

// logWrongToken leaves out the name that was tried, where a token may have been typed.
func (s *Server) logWrongToken(r *http.Request) {
	s.log.Logger.WarnContext(r.Context(), "wrong token", "from", r.RemoteAddr)
}

// refuse answers engines in the form of Iceberg's spec, and people in plain text.
func refuse(w http.ResponseWriter, r *http.Request, status int, kind string, err error) {
	if !isAPI(r) {
		http.Error(w, err.Error(), status)
		return
	}
	restapi.Refuse(w, status, kind, err.Error())
}

// serveHealth needs no token, so it keeps the reason for the log.
func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(access.With(r.Context(), access.Principal{Name: "healthz"}, &s.log), healthTimeout)
	defer cancel()
	w.Header().Set("Cache-Control", "no-store")
	if _, err := s.catalog.Locate(ctx, catalog.Ident{Namespace: "lakekit", Table: "healthz"}); err != nil && !catalog.IsMissing(err) {
		access.Failed(ctx, err)
		http.Error(w, "the catalog does not answer", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // the client has left
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap is for [http.ResponseController].
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
