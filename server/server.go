package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/server/internal/access"
	"github.com/lakekit/lakekit/server/internal/confine"
	"github.com/lakekit/lakekit/server/internal/console"
	"github.com/lakekit/lakekit/server/internal/restapi"
	"github.com/lakekit/lakekit/server/internal/schedule"
)

// surveyTimeout bounds the one query of [New].
const surveyTimeout = time.Minute

// A Server serves one catalog. It is safe for concurrent use.
type Server struct {
	catalog      catalog.Served // confined to the warehouse
	api, console http.Handler
	schedule     *schedule.Schedule // nil without one

	keys    access.Keys
	site    access.Site
	tls     *tls.Config
	log     access.Log
	metrics *metrics
	limits  timeLimits
}

// New returns the server of a SQLite or PostgreSQL catalog that has a warehouse. It
// creates nothing. The caller closes the catalog once the server has stopped.
func New(cat catalog.Catalog, options ...Option) (*Server, error) {
	var set settings
	for _, option := range options {
		option(&set)
	}
	s, err := newGuarded(set)
	if err != nil {
		return nil, err
	}
	served, ok := cat.(catalog.Served)
	if !ok {
		return nil, errors.New("only a SQLite or PostgreSQL catalog can be served")
	}
	warehouse, err := s.warehouseOf(served)
	if err != nil {
		return nil, err
	}
	s.catalog = warehouse.Catalog(served)
	var runs func() []schedule.Run
	if set.maintainEvery > 0 {
		s.schedule = &schedule.Schedule{Catalog: s.catalog, Every: set.maintainEvery, Ended: s.recordRun}
		runs = s.schedule.Runs
	}
	s.api = restapi.New(s.catalog, warehouse)
	s.console = console.New(s.catalog, runs)
	return s, nil
}

func newGuarded(set settings) (*Server, error) {
	if err := set.check(); err != nil {
		return nil, err
	}
	site, err := set.site()
	if err != nil {
		return nil, err
	}
	s := &Server{site: site, tls: set.tls, metrics: newMetrics(), limits: usualLimits}
	s.log = access.Log{Logger: cmp.Or(set.logger, slog.New(slog.DiscardHandler)), OnChange: s.metrics.changed, OnReport: s.metrics.reported}
	for i, token := range set.tokens {
		if err := token.addTo(&s.keys); err != nil {
			return nil, fmt.Errorf("token %d: %w", i+1, err)
		}
	}
	return s, nil
}

// warehouseOf sets the catalog's own database apart, which by default lies in the
// warehouse, and warns of the tables that lie outside.
func (s *Server) warehouseOf(cat catalog.Served) (*confine.Warehouse, error) {
	ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
	defer cancel()
	survey, err := cat.Survey(ctx)
	if err != nil {
		return nil, err
	}
	if survey.Warehouse == "" {
		return nil, errors.New("a catalog needs a warehouse to be served: it is the only place where the server reads and writes")
	}
	warehouse, err := confine.New(survey.Warehouse, survey.Files...)
	if err != nil {
		return nil, err
	}
	var outside []catalog.Ident
	for _, p := range survey.Pointers {
		if p.OtherCatalog == "" && warehouse.Check(p.Location) != nil {
			outside = append(outside, p.Name)
		}
	}
	if len(outside) > 0 {
		s.log.Logger.Warn("tables outside the warehouse can be loaded, but not changed, maintained or browsed", "warehouse", survey.Warehouse, "tables", len(outside), "first", outside[0].String())
	}
	return warehouse, nil
}
