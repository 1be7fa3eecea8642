package server

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/storage"
)

// In each case only one limit is short, so nothing else can end the connection.
func TestSlowClientsAreCutOff(t *testing.T) {
	const brief, long = 20 * time.Millisecond, time.Hour
	const health = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
	const create = "POST /v1/namespaces HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n" + `{"namespace": ["db"]}`
	lake := tabletest.NewLake(t)
	for name, c := range map[string]struct {
		limits timeLimits
		sent   string
	}{
		"half the headers": {timeLimits{brief, long, long, long, long}, health},
		"half the body":    {timeLimits{long, brief, long, long, long}, create},
		"no next request":  {timeLimits{long, long, long, long, brief}, health + "\r\n"},
	} {
		t.Run(name, func(t *testing.T) {
			s := tabletest.Must(New(lake.Catalog))(t)
			s.limits = c.limits
			address, _ := start(t, s)
			conn := tabletest.Must(net.Dial("tcp", address))(t)
			defer conn.Close()
			err := conn.SetDeadline(time.Now().Add(time.Minute))
			if err == nil {
				_, err = io.WriteString(conn, c.sent)
			}
			if err == nil {
				_, err = io.ReadAll(conn)
			}
			if errors.Is(err, os.ErrDeadlineExceeded) { // any other error is the cut
				t.Error("the connection stayed open")
			}
		})
	}
	if namespaces := tabletest.Must(lake.Namespaces(t.Context()))(t); len(namespaces) > 0 {
		t.Errorf("half a request made %v", namespaces)
	}
}

// A stuckStore opens no file, for as long as it is waited for.
type stuckStore struct{ storage.Store }

func (stuckStore) Open(ctx context.Context, _ string, _ int64) (storage.File, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestWorkEndsAtItsLimit(t *testing.T) {
	lake := tabletest.NewLake(t)
	lake.Create("db.t", "id long")
	s := tabletest.Must(New(lake.Reopen(catalog.Store(stuckStore{storage.New(nil)})).Catalog))(t)
	s.limits.work = 20 * time.Millisecond
	wantSpecError(t, answer(s, "GET", "/v1/namespaces/db/tables/t", nil), http.StatusInternalServerError)
}
