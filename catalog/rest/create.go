package rest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

const formatVersionKey = "format-version"

type createRequest struct {
	Name       string              `json:"name"`
	Location   string              `json:"location,omitzero"`
	Schema     *schema.Schema      `json:"schema"`
	Spec       *partition.Spec     `json:"partition-spec"`
	Order      partition.SortOrder `json:"write-order"`
	Properties map[string]string   `json:"properties"`
	Stage      bool                `json:"stage-create"`
}

// Stage has the server choose the folder, the UUID and its own properties. It keeps
// the definition's field IDs, which a server numbers anew here but not in the commit.
func (c *restCatalog) Stage(ctx context.Context, name catalog.Ident, d metadata.Definition) (*catalog.Entry, error) {
	url, err := c.tableURL(createTable, name)
	if err != nil {
		return nil, err
	}
	r, err := stagingRequest(name, d)
	if err != nil {
		return nil, fmt.Errorf("create table %s: %w", name, err)
	}
	got, err := post(ctx, c.client, url, r)
	if statusOf(err) == http.StatusNotFound { // many servers stage only in a namespace that exists
		if err = c.ensureNamespace(ctx, name.Namespace); err == nil {
			got, err = post(ctx, c.client, url, r)
		}
	}
	if err != nil {
		return nil, newTable.of(err, name.String())
	}
	v, err := c.read(got)
	if err == nil {
		staged := v.meta
		d.Location, d.Properties = staged.Location, merged(r.Properties, staged.Properties)
		if v.meta, err = metadata.New(d); err == nil {
			v.meta.UUID, v.Location = cmp.Or(staged.UUID, v.meta.UUID), ""
		}
	}
	if err != nil {
		return nil, fmt.Errorf("create table %s: %w", name, err)
	}
	return c.entry(name, v)
}

func stagingRequest(name catalog.Ident, d metadata.Definition) (r createRequest, err error) {
	if d.Location != "" {
		if r.Location, err = storage.Absolute(d.Location); err != nil {
			return r, err
		}
	}
	d.Location = "/" // any will do to check the rest, and to learn the defaults
	meta, err := metadata.New(d)
	if err != nil {
		return r, err
	}
	r.Name, r.Stage = name.Table, true
	r.Schema, r.Spec, r.Order = meta.Schema(), meta.Spec(), meta.SortOrder()
	r.Properties = merged(meta.Properties, map[string]string{formatVersionKey: strconv.Itoa(meta.FormatVersion)})
	return r, nil
}

func (c *restCatalog) Register(ctx context.Context, name catalog.Ident, location string) (*catalog.Entry, error) {
	url, err := c.tableURL(registerTable, name)
	if err != nil {
		return nil, err
	}
	if location, err = storage.Absolute(location); err == nil {
		err = c.ensureNamespace(ctx, name.Namespace)
	}
	if err != nil {
		return nil, fmt.Errorf("register %s: %w", name, err)
	}
	got, err := post(ctx, c.client, url, map[string]string{"name": name.Table, "metadata-location": location})
	if mayHaveActed(err) {
		if entry, err := c.Load(ctx, name); err == nil && entry.Location == location {
			return entry, nil
		}
	}
	if err != nil {
		return nil, meanings{http.StatusConflict: catalog.ErrTableExists}.ofChange(err, name.String())
	}
	v, err := c.read(got)
	if err != nil {
		return nil, fmt.Errorf("%s is registered, but: %w", name, err)
	}
	return c.entry(name, v)
}
