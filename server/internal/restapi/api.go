package restapi

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/server/internal/access"
	"github.com/lakekit/lakekit/server/internal/confine"
	"github.com/lakekit/lakekit/storage"
)

const (
	// changeTimeout bounds a change, which no longer depends on its client.
	changeTimeout = 2 * time.Minute
	cacheSize     = 64 << 20
)

type api struct {
	catalog    catalog.Served
	warehouse  *confine.Warehouse
	routes     []route
	cache      *storage.Cache // of replies, and of other tables' folders
	turns      turns
	lastOwners atomic.Pointer[owners]
}

// New returns the handler of the routes below /v1. The catalog's store must be
// confined to the warehouse.
func New(cat catalog.Served, warehouse *confine.Warehouse) http.Handler {
	a := &api{catalog: cat, warehouse: warehouse, cache: storage.NewCache(cacheSize)}
	a.routes = a.newRoutes()
	return a
}

// A call is one request.
type call struct {
	*http.Request
	w http.ResponseWriter
	// subject is what the path names, or once that is read, the body.
	subject
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{Request: r, w: w}
	err := a.dispatch(c)
	if err == nil {
		return
	}
	f := c.explain(err)
	if f.Code >= http.StatusInternalServerError && !errors.Is(err, context.Canceled) { // as when a reader hangs up
		access.Failed(r.Context(), err)
	}
	Refuse(w, f.Code, f.Type, f.Message)
}

// Refuse answers with an error as the protocol spells it, given the name of Java's exception.
func Refuse(w http.ResponseWriter, status int, exception, message string) {
	c := call{w: w}
	_ = c.replyWith(status, map[string]failure{"error": {message, exception, status}}) // it cannot fail to encode
}

// detached returns the context for a change. A client that hangs up cannot know how far
// its change got, and one that is broken off would leave the server not knowing either.
func detached(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), changeTimeout)
}

// decode reads the body into a value, and also returns it as it came.
func decode[T any](c *call) (value T, body []byte, err error) {
	const mostOnTrust = 1 << 20
	var buffer bytes.Buffer
	buffer.Grow(int(min(max(c.ContentLength, 0), mostOnTrust)) + bytes.MinRead)
	if _, err = buffer.ReadFrom(c.Body); err == nil {
		err = json.Unmarshal(buffer.Bytes(), &value)
	}
	if err != nil {
		return value, nil, unreadable(err)
	}
	return value, buffer.Bytes(), nil
}

func decodeEach[T any](raws []jsontext.Value, decode func(jsontext.Value) (T, error)) ([]T, error) {
	values := make([]T, len(raws))
	for i, raw := range raws {
		var err error
		if values[i], err = decode(raw); err != nil {
			return nil, badRequest("%v", err)
		}
	}
	return values, nil
}

func (c *call) reply(value any) error { return c.replyWith(http.StatusOK, value) }

func (c *call) replyWith(status int, value any) error {
	body, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		c.send(status, body)
	}
	return err
}

func (c *call) send(status int, body []byte) {
	c.w.Header().Set("Content-Type", "application/json")
	c.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	c.w.WriteHeader(status)
	_, _ = c.w.Write(body) // there is nobody to tell that the client has gone
}

// finish answers with no content, unless there is an error.
func (c *call) finish(err error) error {
	if err == nil {
		c.w.WriteHeader(http.StatusNoContent)
	}
	return err
}
