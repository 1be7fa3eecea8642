package console

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/server/internal/access"
	"github.com/lakekit/lakekit/server/internal/confine"
	"github.com/lakekit/lakekit/server/internal/schedule"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

const (
	// pageTimeout ends the work for one page.
	pageTimeout = 20 * time.Second
	// So many pages are worked on at once, each within pageBudget bytes, so that people
	// who browse cannot starve the engines that commit.
	pagesAtOnce = 4
	pageBudget  = 128 << 20
	// cacheSize holds what was worked out from snapshots, which never change.
	cacheSize = 64 << 20

	securityPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// A handler has a console for those who may read everything, and one for the others,
// so that nothing that was worked out for the first is shown to the second.
type handler struct {
	whole, scoped *console
	working       chan struct{}
}

type console struct {
	catalog  catalog.Catalog
	runs     func() []schedule.Run
	checkups *checkups
	cache    *storage.Cache
}

// New returns the console, which serves "/" and the paths below "/console/". Runs
// gives the last runs of maintenance, and is nil if there is no schedule.
func New(cat catalog.Catalog, runs func() []schedule.Run) http.Handler {
	on := func(cat catalog.Catalog) *console {
		return &console{cat, runs, newCheckups(), storage.NewCache(cacheSize)}
	}
	return &handler{on(cat), on(newScopedCatalog(cat)), make(chan struct{}, pagesAtOnce)}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", securityPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		render(w, &page{}, statusError{http.StatusMethodNotAllowed, errors.New("the console is read-only")})
		return
	}
	if r.URL.Path == "/console/style.css" || r.URL.Path == "/console/icon.svg" {
		serveStatic(w, r)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), pageTimeout)
	defer cancel()
	p := &page{address: address{r.URL.Path, r.URL.Query()}}
	err := h.fill(ctx, p)
	if statusOf(err) == http.StatusInternalServerError && ctx.Err() == nil {
		access.Failed(ctx, err)
	}
	render(w, p, err)
}

func (h *handler) fill(ctx context.Context, p *page) error {
	select {
	case h.working <- struct{}{}:
		defer func() { <-h.working }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if access.From(ctx).CanRead(access.Everything) {
		return h.whole.fill(ctx, p)
	}
	return h.scoped.fill(ctx, p)
}

func (c *console) fill(ctx context.Context, p *page) error {
	var fill func(context.Context, *page) error
	switch p.path {
	case "/":
		return c.tables(ctx, p)
	case "/console/maintenance":
		return c.maintenance(ctx, p)
	case "/console/table":
		fill = c.overview
	case "/console/history":
		fill = c.history
	case "/console/commit":
		fill = c.commit
	case "/console/schema":
		fill = c.schema
	case "/console/files":
		fill = c.files
	case "/console/rows":
		fill = c.rows
	default:
		return statusError{http.StatusNotFound, errors.New("there is no such page")}
	}
	var err error
	if p.Table, err = c.open(ctx, p.Param("name")); err != nil {
		return err
	}
	return fill(ctx, p)
}

// A statusError is a fault of the request.
type statusError struct {
	status int
	error
}

func (e statusError) Unwrap() error { return e.error }

func statusOf(err error) int {
	if own, ok := errors.AsType[statusError](err); ok {
		return own.status
	}
	switch {
	case err == nil:
		return http.StatusOK
	case catalog.IsMissing(err), errors.Is(err, metadata.ErrNoSnapshot), errors.Is(err, table.ErrNoRef):
		return http.StatusNotFound
	case errors.Is(err, errForeignFile), errors.Is(err, confine.ErrOutside):
		return http.StatusForbidden
	case errors.Is(err, catalog.ErrName):
		return http.StatusBadRequest
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
