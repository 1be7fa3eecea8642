package restapi

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/server/internal/access"
)

type namespaceJSON struct {
	Namespace  []string          `json:"namespace"`
	Properties map[string]string `json:"properties"`
}

// listNamespaces does not hide the ledgers' namespace: a client that cleans up a
// table looks through every other for folders that they share.
func (a *api) listNamespaces(c *call) (err error) {
	ctx, prefix := c.Context(), ""
	if parent := c.URL.Query().Get("parent"); parent != "" {
		if c.subject, err = (identifier{Namespace: strings.Split(parent, levelSeparator)}).existing(aNamespace); err != nil {
			return err
		}
		if err := a.authorize(ctx, c.subject, toSee); err != nil {
			return err
		}
		prefix = c.name.Namespace + "."
	}
	all, err := a.catalog.Namespaces(ctx)
	if err != nil {
		return err
	}
	if prefix != "" && !slices.Contains(all, c.name.Namespace) {
		return c.missing()
	}
	p := access.From(ctx)
	children := slices.DeleteFunc(all, func(name string) bool {
		level, below := strings.CutPrefix(name, prefix)
		return !below || strings.Contains(level, ".") || !p.CanSee(name)
	})
	var reply struct {
		Namespaces [][]string `json:"namespaces"`
		Next       *string    `json:"next-page-token"`
	}
	if children, reply.Next, err = c.page(children); err != nil {
		return err
	}
	for _, name := range children {
		reply.Namespaces = append(reply.Namespaces, levels(name))
	}
	return c.reply(reply)
}

func (a *api) createNamespace(c *call) error {
	r, _, err := decode[namespaceJSON](c)
	if err != nil {
		return err
	}
	if c.subject, err = (identifier{Namespace: r.Namespace}).fresh(aNamespace); err != nil {
		return err
	}
	ctx, stop := detached(c.Context())
	defer stop()
	if err := a.authorize(ctx, c.subject, toWrite); err != nil {
		return err
	}
	if err := a.admitHome(ctx, c.name.Namespace, r.Properties); err != nil {
		return err
	}
	if err := a.catalog.CreateNamespaceWith(ctx, c.name.Namespace, r.Properties); err != nil {
		return err
	}
	access.Changed(ctx, "create namespace", c.logged())
	return c.reply(a.describeNamespace(c.name.Namespace, r.Properties))
}

func (a *api) loadNamespace(c *call) error {
	properties, err := a.catalog.NamespaceProperties(c.Context(), c.name.Namespace)
	if err != nil {
		return err
	}
	if !access.From(c.Context()).CanRead(c.name.Namespace) { // it only leads to one that is theirs
		return c.reply(namespaceJSON{Namespace: levels(c.name.Namespace)})
	}
	return c.reply(a.describeNamespace(c.name.Namespace, properties))
}

// describeNamespace always names a folder, since Trino places its tables by that.
func (a *api) describeNamespace(namespace string, stored map[string]string) namespaceJSON {
	properties := map[string]string{}
	maps.Copy(properties, stored)
	properties[locationProperty] = cmp.Or(stored[locationProperty], a.defaultFolder(namespace))
	return namespaceJSON{levels(namespace), properties}
}

func (a *api) updateNamespace(c *call) error {
	r, _, err := decode[struct {
		Removals []string          `json:"removals"`
		Updates  map[string]string `json:"updates"`
	}](c)
	if err != nil {
		return err
	}
	removals := slices.Compact(slices.Sorted(slices.Values(r.Removals)))
	for _, key := range removals {
		if _, both := r.Updates[key]; both {
			return fail(http.StatusUnprocessableEntity, "UnprocessableEntityException", "Cannot both remove and update the property %.300q", key)
		}
	}
	ctx, stop := detached(c.Context())
	defer stop()
	before, err := a.catalog.NamespaceProperties(ctx, c.name.Namespace)
	if err == nil {
		err = a.admitHome(ctx, c.name.Namespace, r.Updates)
	}
	if err == nil {
		err = a.catalog.UpdateNamespace(ctx, c.name.Namespace, r.Updates, removals)
	}
	if err != nil {
		return err
	}
	access.Changed(ctx, "update namespace", c.logged())

	var reply struct {
		Updated []string `json:"updated"`
		Removed []string `json:"removed"`
		Missing []string `json:"missing"`
	}
	reply.Updated = slices.Sorted(maps.Keys(r.Updates))
	for _, key := range removals {
		if _, was := before[key]; was {
			reply.Removed = append(reply.Removed, key)
		} else {
			reply.Missing = append(reply.Missing, key)
		}
	}
	return c.reply(reply)
}

func (a *api) dropNamespace(c *call) error {
	return c.change("drop namespace", func(ctx context.Context) error { return a.catalog.DropNamespace(ctx, c.name.Namespace) })
}

// folderFor fails unless the namespace of a new table or view exists. It returns the
// folder that the namespace has been given, if any.
func (a *api) folderFor(ctx context.Context, name catalog.Ident) (string, error) {
	if name.IsLedger() { // whose maker may have no right to make the namespace
		return "", nil
	}
	properties, err := a.catalog.NamespaceProperties(ctx, name.Namespace)
	return a.chosenFolder(properties), err
}
