package testenv_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/internal/testenv"
)

func TestHTTPProxyTreatsARequestAsTold(t *testing.T) {
	const target = "/a%2Fb//c=1?z=%20;&uploads"
	for _, c := range []struct {
		fault         testenv.Fault
		served, reply string // "-" for nothing
		broken        bool
	}{
		{testenv.NoFault, "body", "answer", false},
		{testenv.Throttle, "-", "SlowDown", false},
		{testenv.DropRequest, "-", "", true},
		{testenv.CutRequest, "-", "", true},
		{testenv.DropReply, "body", "", true},
		{testenv.CutReply, "body", "ans", true},
	} {
		served, signed := "-", ""
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if body, err := io.ReadAll(r.Body); err == nil {
				served, signed = string(body), "http://"+r.Host+r.RequestURI
			}
			_, _ = io.WriteString(w, "answer")
		}))
		proxy := testenv.NewHTTPProxy(t, server.URL)
		proxy.OnRequest(func(*http.Request) testenv.Fault { return c.fault })
		var reply []byte
		response, err := http.Post(proxy.URL+target, "text/plain", strings.NewReader("body"))
		if err == nil {
			reply, err = io.ReadAll(response.Body)
			_ = response.Body.Close()
		}
		server.Close()
		if served != c.served || !strings.Contains(string(reply), c.reply) || (err != nil) != c.broken {
			t.Errorf("fault %d: the server got %q, the client %q and %v", c.fault, served, reply, err)
		}
		if served != "-" && signed != proxy.URL+target {
			t.Errorf("fault %d: the server saw %s, but the client signed %s", c.fault, signed, proxy.URL+target)
		}
		if seen := proxy.Requests(); len(seen) != 1 || seen[0].Fault != c.fault {
			t.Errorf("fault %d: the proxy remembers %v", c.fault, seen)
		}
	}
}
