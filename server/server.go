package server

import (
	"net/http"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/server/internal/restapi"
)

// A Server serves one catalog. It is safe for concurrent use.
type Server struct {
	handler http.Handler
}

// An Option changes how a [Server] is set up.
type Option func(*Server)

// New returns the server of a SQLite or PostgreSQL catalog that has a warehouse.
// The caller closes the catalog once the server has stopped.
func New(cat catalog.Catalog, options ...Option) (*Server, error) {
	s := &Server{}
	for _, option := range options {
		option(s)
	}
	api, err := restapi.New(cat)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/v1/", api)
	s.handler = mux
	return s, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }
