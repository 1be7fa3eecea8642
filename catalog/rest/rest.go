package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/storage"
)

func init() {
	catalog.RegisterBackend("http", open)
	catalog.RegisterBackend("https", open)
}

// An endpoint is spelled as servers list it.
type endpoint string

const (
	listNamespaces  endpoint = "GET /v1/{prefix}/namespaces"
	createNamespace endpoint = "POST /v1/{prefix}/namespaces"
	loadNamespace   endpoint = "GET /v1/{prefix}/namespaces/{namespace}"
	dropNamespace   endpoint = "DELETE /v1/{prefix}/namespaces/{namespace}"
	listTables      endpoint = "GET /v1/{prefix}/namespaces/{namespace}/tables"
	createTable     endpoint = "POST /v1/{prefix}/namespaces/{namespace}/tables"
	registerTable   endpoint = "POST /v1/{prefix}/namespaces/{namespace}/register"
	loadTable       endpoint = "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}"
	updateTable     endpoint = "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}"
	dropTable       endpoint = "DELETE /v1/{prefix}/namespaces/{namespace}/tables/{table}"
	renameTable     endpoint = "POST /v1/{prefix}/tables/rename"
	loadCredentials endpoint = "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials"
	listViews       endpoint = "GET /v1/{prefix}/namespaces/{namespace}/views"
	loadView        endpoint = "GET /v1/{prefix}/namespaces/{namespace}/views/{view}"
)

// defaultEndpoints are those of a server that lists none.
var defaultEndpoints = []endpoint{
	listNamespaces, createNamespace, loadNamespace, dropNamespace,
	listTables, createTable, registerTable, loadTable, updateTable, dropTable, renameTable,
}

type restCatalog struct {
	client *client
	config catalog.Config // with the server's properties merged in

	root      string // the URL up to and including the prefix
	separator string // between a namespace's levels, escaped
	endpoints []endpoint

	seen   sync.Map // catalog.Ident to sighting
	stores sync.Map // a table's UUID to its *vendedStore
}

type serverConfig struct {
	Defaults  map[string]string `json:"defaults"`
	Overrides map[string]string `json:"overrides"`
	Endpoints []endpoint        `json:"endpoints"`
}

func open(ctx context.Context, uri string, config catalog.Config) (catalog.Catalog, error) {
	uri = strings.TrimRight(uri, "/")
	server, err := url.Parse(uri)
	if err != nil || server.Host == "" || server.User != nil || strings.ContainsAny(uri, "?#") {
		// The URI is left out, since it may hold a password.
		return nil, errors.New("a REST catalog's URI is http(s)://HOST[:PORT][/PATH]; secrets and the warehouse are settings of their own")
	}
	c := &restCatalog{config: config}
	if c.client, err = newClient(ctx, uri, config.Properties); err == nil {
		err = c.configure(ctx, uri, server)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the catalog at %s: %w", uri, err), c.Close())
	}
	return c, nil
}

func (c *restCatalog) configure(ctx context.Context, uri string, server *url.URL) error {
	query := ""
	if warehouse := cmp.Or(c.config.WarehouseName, c.config.Properties["warehouse"]); warehouse != "" {
		query = "?warehouse=" + escape(warehouse)
	}
	said, err := get[serverConfig](ctx, c.client, uri+"/v1/config"+query)
	if err != nil {
		return err
	}
	p := merged(said.Defaults, c.config.Properties, said.Overrides)
	c.config.Properties = p
	if !c.config.StoreGiven {
		c.config.Files.Store = storage.New(p)
	}
	c.client.addHeaders(p)
	if moved, err := url.Parse(said.Overrides["uri"]); err == nil && sameServer(moved, server) {
		uri = strings.TrimRight(moved.String(), "/")
	}
	c.root = strings.TrimRight(uri+"/v1/"+strings.Trim(p["prefix"], "/"), "/")
	c.separator = cmp.Or(p["namespace-separator"], "%1F")
	if c.endpoints = said.Endpoints; len(c.endpoints) == 0 {
		c.endpoints = defaultEndpoints
	}
	return nil
}

// merged lets later properties override earlier ones.
func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		if layer["s3.access-key-id"] != "" { // a session belongs to its key
			delete(all, "s3.session-token")
		}
		maps.Copy(all, layer)
	}
	return all
}

func (c *restCatalog) Close() error {
	c.client.http.CloseIdleConnections()
	return nil
}

func (c *restCatalog) offers(e endpoint) bool { return slices.Contains(c.endpoints, e) }

// url fills in an endpoint, unless the server does not offer it.
func (c *restCatalog) url(e endpoint, namespace []string, table string) (string, error) {
	if !c.offers(e) {
		return "", fmt.Errorf("the catalog does not offer %s: %w", e, errors.ErrUnsupported)
	}
	// A server or proxy would take such a name for a step to another resource.
	if table == "." || table == ".." {
		return "", fmt.Errorf("%w: a URL cannot name the table %q", catalog.ErrName, table)
	}
	_, path, _ := strings.Cut(string(e), "{prefix}")
	fill := strings.NewReplacer("{namespace}", c.spell(namespace), "{table}", escape(table), "{view}", escape(table))
	return c.root + fill.Replace(path), nil
}

func (c *restCatalog) tableURL(e endpoint, name catalog.Ident) (string, error) {
	if err := name.Check(); err != nil {
		return "", err
	}
	return c.url(e, levels(name.Namespace), name.Table)
}

func levels(namespace string) []string { return strings.Split(namespace, ".") }

func (c *restCatalog) spell(namespace []string) string {
	escaped := make([]string, len(namespace))
	for i, level := range namespace {
		escaped[i] = escape(level)
	}
	return strings.Join(escaped, c.separator)
}

// escape leaves no plus sign, which some servers read as a space and others do not.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
