package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/catalog"
)

// An identifier keeps a namespace's levels apart, since another engine's may hold dots.
type identifier struct {
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
}

func identifierOf(name catalog.Ident) identifier {
	return identifier{levels(name.Namespace), name.Table}
}

func (id identifier) ident() catalog.Ident {
	return catalog.Ident{Namespace: strings.Join(id.Namespace, "."), Table: id.Name}
}

// A listing is a page of namespaces or of tables, or all the pages together.
type listing struct {
	Namespaces  [][]string   `json:"namespaces"`
	Identifiers []identifier `json:"identifiers"`
	Next        string       `json:"next-page-token"`
}

func (c *restCatalog) list(ctx context.Context, e endpoint, namespace []string) (all listing, err error) {
	url, err := c.url(e, namespace, "")
	if err != nil {
		return all, err
	}
	url += "?"
	if e == listNamespaces && namespace != nil {
		url += "parent=" + c.spell(namespace) + "&"
	}
	if size := c.config.Properties["rest-page-size"]; size != "" {
		url += "pageSize=" + escape(size) + "&"
	}
	followed := map[string]bool{}
	for token := ""; !followed[token]; {
		page, err := get[listing](ctx, c.client, url+"pageToken="+escape(token))
		if err != nil {
			return listing{}, err
		}
		all.Namespaces, all.Identifiers = append(all.Namespaces, page.Namespaces...), append(all.Identifiers, page.Identifiers...)
		if followed[token], token = true, page.Next; token == "" {
			return all, nil
		}
	}
	return listing{}, errors.New("the catalog's pages go round in a circle")
}

// namespacesBelow lists every level below a namespace, or below nil.
func (c *restCatalog) namespacesBelow(ctx context.Context, parent []string) (all [][]string, err error) {
	found, err := c.list(ctx, listNamespaces, parent)
	// A catalog without nesting refuses a parent, or ignores it.
	if parent != nil && (outOfSight(err) || statusOf(err) == http.StatusBadRequest) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("list namespaces: %w", err)
	}
	for _, child := range found.Namespaces {
		if len(child) > len(parent) && slices.Equal(child[:len(parent)], parent) {
			below, err := c.namespacesBelow(ctx, child)
			if err != nil {
				return nil, err
			}
			all = append(append(all, child), below...)
		}
	}
	return all, nil
}

// outOfSight tells that something which was listed has gone since, or is not the user's to see.
func outOfSight(err error) bool {
	return statusOf(err) == http.StatusNotFound || statusOf(err) == http.StatusForbidden
}

func (c *restCatalog) Namespaces(ctx context.Context) (names []string, err error) {
	all, err := c.namespacesBelow(ctx, nil)
	for _, namespace := range all {
		names = append(names, strings.Join(namespace, "."))
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// listIn lists the tables or the views of several namespaces.
func (c *restCatalog) listIn(ctx context.Context, e endpoint, namespaces [][]string) (all []identifier, err error) {
	for _, namespace := range namespaces {
		found, err := c.list(ctx, e, namespace)
		if err != nil && !outOfSight(err) {
			return nil, fmt.Errorf("list %s: %w", strings.Join(namespace, "."), err)
		}
		all = append(all, found.Identifiers...)
	}
	return all, nil
}

func (c *restCatalog) Tables(ctx context.Context, namespace string) (names []catalog.Ident, err error) {
	var found listing
	if namespace != "" {
		found, err = c.list(ctx, listTables, levels(namespace))
		err = noNamespace.of(err, namespace)
	} else if found.Namespaces, err = c.namespacesBelow(ctx, nil); err == nil {
		found.Identifiers, err = c.listIn(ctx, listTables, found.Namespaces)
	}
	for _, id := range found.Identifiers {
		names = append(names, id.ident())
	}
	slices.SortFunc(names, func(a, b catalog.Ident) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Table, b.Table))
	})
	return slices.Compact(names), err
}

func (c *restCatalog) CreateNamespace(ctx context.Context, namespace string) error {
	if err := catalog.CheckNamespace(namespace); err != nil {
		return err
	}
	url, err := c.url(createNamespace, nil, "")
	if err != nil {
		return err
	}
	if dot := strings.LastIndex(namespace, "."); dot >= 0 { // some servers insist on the parent
		if err := c.ensureNamespace(ctx, namespace[:dot]); err != nil {
			return err
		}
	}
	_, err = post(ctx, c.client, url, struct {
		Namespace  []string          `json:"namespace"`
		Properties map[string]string `json:"properties"`
	}{Namespace: levels(namespace)})
	return meanings{http.StatusConflict: catalog.ErrNamespaceExists}.ofChange(err, namespace)
}

// ensureNamespace creates a namespace that is seen to be missing. Its error is never
// ErrUnknown: whatever was to go in the namespace is certainly not made.
func (c *restCatalog) ensureNamespace(ctx context.Context, namespace string) error {
	if !c.lacks(ctx, namespace) {
		return nil
	}
	// Of two that create it at once, the loser may be told anything.
	if err := c.CreateNamespace(ctx, namespace); err != nil && !errors.Is(err, catalog.ErrNamespaceExists) && c.lacks(ctx, namespace) {
		return errors.New("create namespace " + err.Error())
	}
	return nil
}

// lacks leaves any other trouble for the next request to report.
func (c *restCatalog) lacks(ctx context.Context, namespace string) bool {
	url, err := c.url(loadNamespace, levels(namespace), "")
	if err == nil {
		_, err = c.client.do(ctx, request{method: http.MethodGet, url: url})
	}
	return statusOf(err) == http.StatusNotFound
}

func (c *restCatalog) DropNamespace(ctx context.Context, namespace string) error {
	url, err := c.url(dropNamespace, levels(namespace), "")
	if err = cmp.Or(catalog.CheckNamespace(namespace), err); err != nil {
		return err
	}
	_, err = c.client.do(ctx, request{method: http.MethodDelete, url: url})
	m := meanings{http.StatusNotFound: catalog.ErrNoNamespace, http.StatusConflict: catalog.ErrNamespaceNotEmpty}
	if kindOf(err) == "NamespaceNotEmptyException" {
		m[http.StatusBadRequest] = catalog.ErrNamespaceNotEmpty // as older servers answer
	}
	return m.ofChange(err, namespace)
}

func (c *restCatalog) Drop(ctx context.Context, name catalog.Ident) error {
	url, err := c.tableURL(dropTable, name)
	if err != nil {
		return err
	}
	c.forget(name)
	_, err = c.client.do(ctx, request{method: http.MethodDelete, url: url + "?purgeRequested=false"})
	return noTable.ofChange(err, name.String())
}

func (c *restCatalog) Rename(ctx context.Context, from, to catalog.Ident) error {
	url, err := c.tableURL(renameTable, to)
	if err != nil {
		return err
	}
	// Servers differ on which end they look at first, and on a rename to the same name.
	if _, err := c.Locate(ctx, from); err != nil {
		return err
	}
	_, err = post(ctx, c.client, url, map[string]identifier{"source": identifierOf(from), "destination": identifierOf(to)})
	switch {
	case kindOf(err) == "NoSuchNamespaceException":
		return noNamespace.of(err, to.Namespace)
	case statusOf(err) == http.StatusConflict:
		return newTable.of(err, to.String())
	}
	return noTable.ofChange(err, from.String())
}
