package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// A tableReply is the server's answer to loading, creating or changing a table.
type tableReply struct {
	Location string         `json:"metadata-location"`
	Metadata jsontext.Value `json:"metadata"`
	access
}

// A version is a tableReply with its metadata read.
type version struct {
	tableReply
	meta *metadata.Table
}

// A sighting is the last that the server said of a table.
type sighting struct {
	location, etag string
	at             time.Time
	access         access
}

func (c *restCatalog) lastSeen(name catalog.Ident) sighting {
	stored, _ := c.seen.Load(name)
	s, _ := stored.(sighting)
	return s
}

// saw keeps one version of each table in the cache. Otherwise a busy table's past
// would push out manifests that are still in use.
func (c *restCatalog) saw(name catalog.Ident, v version, etag string) {
	(&catalog.Entry{Location: v.Location, Metadata: v.meta, Files: c.config.Files}).Remember()
	stored, _ := c.seen.Swap(name, sighting{v.Location, etag, time.Now(), v.access})
	if previous, ok := stored.(sighting); ok && previous.location != v.Location {
		c.config.Files.Cache.Remove(previous.location)
	}
}

func (c *restCatalog) forget(name catalog.Ident) { c.seen.Delete(name) }

func (c *restCatalog) cached(location string) *metadata.Table {
	meta, _ := storage.Peek[*metadata.Table](c.config.Files.Cache, location)
	return meta
}

// read parses the metadata in a reply, unless that version is in the cache.
func (c *restCatalog) read(got *reply) (v version, err error) {
	if v.tableReply, err = decode[tableReply](got); err != nil {
		return v, err
	}
	if v.meta = c.cached(v.Location); v.meta == nil {
		v.meta, err = metadata.Parse(v.Metadata)
	}
	return v, err
}

// fetch asks for a table's current version: for the whole of it, or only if it has changed.
func (c *restCatalog) fetch(ctx context.Context, id identifier, whole bool) (v version, err error) {
	r := request{method: http.MethodGet}
	if r.url, err = c.url(loadTable, id.Namespace, id.Name); err != nil {
		return v, err
	}
	last := c.lastSeen(id.ident())
	known := c.cached(last.location)
	if known != nil && last.etag != "" && !whole {
		r.header = http.Header{"If-None-Match": {last.etag}}
	}
	got, err := c.client.do(ctx, r)
	if err != nil {
		return v, err
	}
	etag := got.header.Get("ETag")
	if got.status == http.StatusNotModified && r.header != nil {
		v, etag = version{tableReply{Location: last.location, access: last.access}, known}, last.etag
	} else if v, err = c.read(got); err != nil {
		return v, err
	}
	if v.Location == "" {
		return v, errors.New("the catalog does not say where its metadata file is")
	}
	if whole || !c.overtaken(id.ident(), last, v) {
		c.saw(id.ident(), v, etag)
	}
	return v, nil
}

// overtaken tells whether another call saw a later version while v was on its way.
func (c *restCatalog) overtaken(name catalog.Ident, before sighting, v version) bool {
	now := c.lastSeen(name).location
	other := c.cached(now)
	return now != before.location && now != v.Location && other != nil && other.LastUpdatedMs >= v.meta.LastUpdatedMs
}

func (c *restCatalog) entry(name catalog.Ident, v version) (*catalog.Entry, error) {
	const key = "scan-planning-mode"
	if v.Config[key] == "server" || v.Config[key] == "" && c.config.Properties[key] == "server" {
		// Its plans may hide rows that the files hold.
		return nil, fmt.Errorf("table %s: the catalog requires that it plans scans itself (%s): %w", name, key, errors.ErrUnsupported)
	}
	files := storage.Files{Store: c.storeFor(name, v), Cache: c.config.Files.Cache}
	return &catalog.Entry{Name: name, Location: v.Location, Metadata: v.meta, Files: files}, nil
}

func (c *restCatalog) Load(ctx context.Context, name catalog.Ident) (*catalog.Entry, error) {
	if err := name.Check(); err != nil {
		return nil, err
	}
	v, err := c.fetch(ctx, identifierOf(name), false)
	if err != nil {
		return nil, noTable.of(err, name.String())
	}
	return c.entry(name, v)
}

func (c *restCatalog) Locate(ctx context.Context, name catalog.Ident) (string, error) {
	if err := name.Check(); err != nil {
		return "", err
	}
	location, err := c.pointerOf(ctx, identifierOf(name), false)
	return location, noTable.of(err, name.String())
}
