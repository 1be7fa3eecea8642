package restapi

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/lakekit/lakekit/server/internal/access"
)

// A right is what a route's caller must have to what its path names.
type right int

const (
	byHandler right = iota // the names are in the body or the query, or there are none
	toSee
	toRead
	toWrite
)

type route struct {
	method, path string // below /v1
	kind         kind
	needs        right
	serve        func(*call) error
}

const configPath = "/config"

func (a *api) newRoutes() []route {
	const (
		get, head, post, remove = http.MethodGet, http.MethodHead, http.MethodPost, http.MethodDelete

		namespace = "/namespaces/{namespace}"
		table     = namespace + "/tables/{table}"
		view      = namespace + "/views/{view}"
	)
	return []route{
		{get, table, aTable, toRead, a.loadTable},
		{post, table, aTable, toWrite, a.commitTable},
		{head, table, aTable, toRead, a.exists},
		{remove, table, aTable, toWrite, a.dropTable},
		{post, table + "/metrics", aTable, toRead, a.reportMetrics},
		{get, namespace + "/tables", aTable, toSee, a.list},
		{post, namespace + "/tables", aTable, byHandler, a.createTable},
		{post, namespace + "/register", aTable, byHandler, a.registerTable},
		{post, "/tables/rename", aTable, byHandler, a.rename},
		{post, "/transactions/commit", aTable, byHandler, a.commitTransaction},

		{get, "/namespaces", aNamespace, byHandler, a.listNamespaces},
		{post, "/namespaces", aNamespace, byHandler, a.createNamespace},
		{get, namespace, aNamespace, toSee, a.loadNamespace},
		{head, namespace, aNamespace, toSee, a.exists},
		{remove, namespace, aNamespace, toWrite, a.dropNamespace},
		{post, namespace + "/properties", aNamespace, toWrite, a.updateNamespace},

		{get, view, aView, toRead, a.loadView},
		{post, view, aView, toWrite, a.commitView},
		{head, view, aView, toRead, a.exists},
		{remove, view, aView, toWrite, a.dropView},
		{get, namespace + "/views", aView, toSee, a.list},
		{post, namespace + "/views", aView, byHandler, a.createView},
		{post, namespace + "/register-view", aView, byHandler, a.registerView},
		{post, "/views/rename", aView, byHandler, a.rename},

		{get, configPath, aNamespace, byHandler, a.config},
	}
}

// dispatch does not use [http.ServeMux], which would redirect a table called "..",
// and could not tell Java's space, "+", from its plus sign, "%2B".
func (a *api) dispatch(c *call) error {
	path := strings.TrimPrefix(c.URL.EscapedPath(), "/v1")
	var allowed []string
	for _, r := range a.routes {
		namespace, name, matches := match(r.path, path)
		if !matches {
			continue
		}
		if r.method != c.Method {
			allowed = append(allowed, r.method)
			continue
		}
		c.Pattern, c.kind = r.method+" /v1"+r.path, r.kind
		if namespace != "" {
			if err := c.readPath(namespace, name); err != nil {
				return err
			}
		}
		if err := a.authorize(c.Context(), c.subject, r.needs); err != nil {
			return err
		}
		return r.serve(c)
	}
	if allowed != nil {
		c.w.Header().Set("Allow", strings.Join(allowed, ", "))
		return fail(http.StatusMethodNotAllowed, "UnsupportedOperationException", "This path takes only %s", strings.Join(allowed, ", "))
	}
	// Not 404, which clients take to mean that a table is missing.
	return fail(http.StatusBadRequest, "BadRequestException", "No route for %s %.200s; this catalog has no prefix", c.Method, c.URL.EscapedPath())
}

// match returns the parts of a path that stand for a pattern's variables, still escaped.
func match(pattern, path string) (namespace, name string, ok bool) {
	for pattern != "" && path != "" {
		var want, got string
		want, pattern = firstSegment(pattern)
		switch got, path = firstSegment(path); {
		case got == "":
			return "", "", false
		case want == "{namespace}":
			namespace = got
		case want[0] == '{':
			name = got
		case want != got:
			return "", "", false
		}
	}
	return namespace, name, pattern == "" && path == ""
}

func firstSegment(path string) (segment, rest string) {
	path = strings.TrimPrefix(path, "/")
	segment, _, _ = strings.Cut(path, "/")
	return segment, path[len(segment):]
}

func (c *call) readPath(namespace, name string) (err error) {
	if namespace, err = url.QueryUnescape(namespace); err == nil {
		name, err = url.QueryUnescape(name)
	}
	if err != nil {
		return badRequest("The path is not URL-encoded: %v", err)
	}
	c.subject, err = identifier{strings.Split(namespace, levelSeparator), name}.existing(c.kind)
	return err
}

// config tells clients where the object store is, but never the server's keys to it.
func (a *api) config(c *call) error {
	var reply struct {
		Defaults  map[string]string `json:"defaults"`
		Overrides map[string]string `json:"overrides"`
		Endpoints []string          `json:"endpoints"`
	}
	reply.Defaults, reply.Overrides = map[string]string{}, map[string]string{extrasProperty: "true"}
	if access.From(c.Context()).CanSee("") {
		for _, key := range []string{"s3.endpoint", "s3.path-style-access", "s3.region", "client.region"} {
			if value := a.catalog.Config().Properties[key]; value != "" && !strings.ContainsAny(value, "@?") {
				reply.Defaults[key] = value
			}
		}
	}
	for _, r := range a.routes {
		if r.path != configPath {
			reply.Endpoints = append(reply.Endpoints, fmt.Sprintf("%s /v1/{prefix}%s", r.method, r.path))
		}
	}
	return c.reply(reply)
}
