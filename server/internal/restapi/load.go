package restapi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/server/internal/access"
	"github.com/lakekit/lakekit/storage"
)

// A form is which snapshots a reply holds.
type form string

const (
	allSnapshots form = "all"
	refSnapshots form = "refs"
)

// A rendering is the whole reply for one version of a table. The cache holds the latest
// of each table, so that loading one that has not changed is a query and a write.
type rendering struct {
	location string
	body     []byte
}

func (f form) key(name catalog.Ident) string {
	return string(f) + "\x00" + name.Namespace + "\x00" + name.Table
}

// etag relies on a metadata file never changing.
func (f form) etag(location string) string {
	sum := sha256.Sum256([]byte(string(f) + location))
	return `"` + hex.EncodeToString(sum[:16]) + `"`
}

func (a *api) loadTable(c *call) error {
	f := allSnapshots
	if asked := c.URL.Query().Get("snapshots"); strings.EqualFold(asked, string(refSnapshots)) {
		f = refSnapshots
	} else if asked != "" && !strings.EqualFold(asked, string(allSnapshots)) {
		return badRequest("snapshots must be all or refs, not %.40q", asked)
	}
	location, err := a.catalog.Locate(c.Context(), c.name)
	if err != nil {
		return err
	}
	if isGone(location) {
		a.catalog.Config().Files.Cache.Remove(location)
	} else if etag := f.etag(location); holdsTag(c.Header.Get("If-None-Match"), etag) {
		c.w.Header().Set("ETag", etag)
		c.w.WriteHeader(http.StatusNotModified)
		return nil
	} else if r, ok := storage.Peek[rendering](a.cache, f.key(c.name)); ok && r.location == location {
		c.w.Header().Set("ETag", etag)
		c.send(http.StatusOK, r.body)
		return nil
	}
	entry, err := a.load(c.Context(), c.name)
	if err != nil {
		return err
	}
	return a.replyTable(c, entry, f)
}

// isGone keeps the caches from hiding that a table is damaged, where asking costs next to nothing.
func isGone(location string) bool {
	path, local := storage.LocalPath(location)
	if !local {
		return false
	}
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// holdsTag reads an If-None-Match header. A proxy that compresses replies marks their tags as weak.
func holdsTag(header, etag string) bool {
	for tag := range strings.SplitSeq(header, ",") {
		if tag = strings.TrimPrefix(strings.TrimSpace(tag), "W/"); tag == etag || tag == "*" {
			return true
		}
	}
	return false
}

func (a *api) load(ctx context.Context, name catalog.Ident) (*catalog.Entry, error) {
	entry, err := a.catalog.Load(ctx, name)
	return entry, a.explainLoad(ctx, subject{aTable, name}, err)
}

func (a *api) explainLoad(ctx context.Context, s subject, err error) error {
	switch {
	case errors.Is(err, catalog.ErrNoTable), errors.Is(err, catalog.ErrNoView):
		return s.missing()
	case errors.Is(err, fs.ErrNotExist):
		if location, err := a.locate(ctx, s); err == nil {
			return fileMissing(location)
		}
	}
	return err
}

// replyTable answers with a version of a table, or with a staged one.
func (a *api) replyTable(c *call, entry *catalog.Entry, f form) error {
	body, err := f.render(nil, entry)
	if err != nil {
		return err
	}
	if entry.Location != "" {
		a.cache.Put(f.key(entry.Name), rendering{entry.Location, body}, int64(cap(body)))
		c.w.Header().Set("ETag", f.etag(entry.Location))
	}
	c.send(http.StatusOK, body)
	return nil
}

var replyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// replyCommitted keeps no rendering. On a busy table the next commit would soon outdate
// it, and collecting it costs more than rendering it again for a load.
func (c *call) replyCommitted(entry *catalog.Entry) (err error) {
	body := replyBuffers.Get().(*[]byte)
	defer replyBuffers.Put(body)
	if *body, err = allSnapshots.render(*body, entry); err == nil {
		c.w.Header().Set("ETag", allSnapshots.etag(entry.Location))
		c.send(http.StatusOK, *body)
	}
	return err
}

// render reuses the memory of buf, which may be nil.
func (f form) render(buf []byte, entry *catalog.Entry) ([]byte, error) {
	meta := entry.Metadata
	if f == refSnapshots {
		meta = meta.WithoutHistory()
	}
	body := slices.Grow(openEnvelope(buf[:0], entry.Location), meta.Size())
	encoded, err := meta.JSON(body[len(body):]) // in place, if it fits
	return append(append(body, encoded...), '}'), err
}

// openEnvelope begins the reply around metadata by hand, as the JSON library would read it all again.
func openEnvelope(body []byte, location string) []byte {
	body = append(body, '{')
	if location != "" {
		body = append(body, `"metadata-location":`...)
		body, _ = jsontext.AppendQuote(body, location) // it replaces what is not UTF-8
		body = append(body, ',')
	}
	return append(body, `"config":{},"metadata":`...)
}

var reportKinds = map[string]string{"scan-report": "scan", "commit-report": "commit"}

// reportMetrics counts a report, and keeps none of its figures: a commit's are in its
// snapshot. The table need not exist: Java reports the first write to a staged table
// before it is created, and would log a stack trace.
func (a *api) reportMetrics(c *call) error {
	r, _, err := decode[struct {
		Type string `json:"report-type"`
	}](c)
	if err != nil {
		return err
	}
	if r.Type == "" {
		return badRequest("A report needs a report-type")
	}
	access.Reported(c.Context(), cmp.Or(reportKinds[r.Type], "other"))
	return c.finish(nil)
}
