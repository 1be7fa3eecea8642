// Package restapi serves Iceberg's REST catalog API.
package restapi

import (
	"net/http"

	"github.com/lakekit/lakekit/catalog"
)

// New returns the handler of the routes below /v1.
func New(_ catalog.Catalog) (http.Handler, error) { return http.NotFoundHandler(), nil }
