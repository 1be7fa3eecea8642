package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const connections = 32

// A restClient is the one client of both servers. It shares their cores, so it decodes no reply on the clock. It
// sends no ETag, and asks for no compression.
type restClient struct {
	ctx     context.Context
	http    *http.Client
	address string
}

func newRESTClient(ctx context.Context, address string) *restClient {
	transport := &http.Transport{MaxIdleConnsPerHost: connections, MaxConnsPerHost: connections, DisableCompression: true}
	return &restClient{ctx, &http.Client{Transport: transport}, address}
}

// A connection sends one request at a time. A reply lasts until the next request.
type connection struct {
	*restClient
	reply bytes.Buffer
}

func (c *restClient) connection() *connection { return &connection{restClient: c} }

var errConflict = errors.New("another commit came first")

func (c *connection) get(path string) ([]byte, error) { return c.send(http.MethodGet, path, nil) }

func (c *connection) post(path string, body []byte) ([]byte, error) {
	return c.send(http.MethodPost, path, body)
}

func (c *connection) send(method, path string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(c.ctx, method, c.address+"/v1/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	c.reply.Reset()
	switch _, err := c.reply.ReadFrom(response.Body); {
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusConflict:
		return nil, errConflict
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s %s: %s: %.500s", method, path, response.Status, &c.reply)
	}
	return c.reply.Bytes(), nil
}

// A step is the work of the i'th connection that is counted. The context ends when enough have been made.
type step func(enough context.Context, i int, c *connection) error

// drive has every connection repeat a step, and times the first n that succeed. Those still under way then finish
// off the clock, so that one which is backing off does not stretch the time.
func (c *restClient) drive(n int, step step) (seconds float64, err error) {
	enough, stop := context.WithCancel(c.ctx)
	defer stop()
	running, enough := errgroup.WithContext(enough)
	var done atomic.Int64
	start := time.Now()
	for i := range connections {
		running.Go(func() error {
			for own := c.connection(); enough.Err() == nil; {
				switch err := step(enough, i, own); {
				case errors.Is(err, errConflict):
				case err != nil:
					return err
				case done.Add(1) == int64(n):
					seconds = time.Since(start).Seconds()
					stop()
				}
			}
			return nil
		})
	}
	err = errors.Join(running.Wait(), c.ctx.Err())
	return seconds, err
}

// numberIn finds a number in JSON by a key that occurs once.
func numberIn(reply []byte, key string) (n int64, err error) {
	_, rest, _ := bytes.Cut(reply, []byte(`"`+key+`":`))
	if _, err := fmt.Fscanf(bytes.NewReader(rest), "%d", &n); err != nil {
		return 0, fmt.Errorf("%s in a reply: %w", key, err)
	}
	return n, nil
}
