package rest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
)

const loadsInFlight = 8

// Survey costs a request for each table, since listings give only names. It leaves the
// tables' metadata in the cache: one table's keys cannot read the files of the others.
func (c *restCatalog) Survey(ctx context.Context) (s catalog.Survey, err error) {
	namespaces, err := c.namespacesBelow(ctx, nil)
	if err != nil {
		return s, err
	}
	tables, err := c.listIn(ctx, listTables, namespaces)
	var views []identifier
	if err == nil && c.offers(listViews) && c.offers(loadView) {
		views, err = c.listIn(ctx, listViews, namespaces)
	}
	if err != nil {
		return s, err
	}
	pointers := make([]catalog.Pointer, len(tables)+len(views))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(loadsInFlight)
	for i, id := range slices.Concat(tables, views) {
		p := &pointers[i]
		p.Name, p.View = id.ident(), i >= len(tables)
		group.Go(func() (err error) {
			if p.Location, err = c.pointerOf(ctx, id, p.View); err != nil && !outOfSight(err) {
				return fmt.Errorf("%s: %w", p.Name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return s, err
	}
	if strings.Contains(c.config.WarehouseName, "/") && !strings.HasPrefix(c.config.WarehouseName, "arn:") {
		s.Warehouse = c.config.Warehouse
	}
	s.Pointers = pointers
	return s, nil
}

func (c *restCatalog) pointerOf(ctx context.Context, id identifier, view bool) (string, error) {
	if view {
		url, err := c.url(loadView, id.Namespace, id.Name)
		if err != nil {
			return "", err
		}
		said, err := get[tableReply](ctx, c.client, url)
		return said.Location, err
	}
	v, err := c.fetch(ctx, id, false)
	if errors.Is(err, metadata.ErrInvalid) || errors.Is(err, metadata.ErrVersion) {
		err = nil
	}
	return v.Location, err
}
