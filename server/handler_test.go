package server

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/internal/tabletest"
)

// answer sends a request with headers given as names and values.
func answer(s *Server, method, path string, body io.Reader, headers ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, "http://localhost"+path, body), httptest.NewRecorder()
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	s.ServeHTTP(w, r)
	return w
}

func wantSpecError(t *testing.T, w *httptest.ResponseRecorder, status int) {
	t.Helper()
	var reply struct {
		Error struct {
			Message, Type string
			Code          int
		}
	}
	err := json.Unmarshal(w.Body.Bytes(), &reply)
	if err != nil || w.Code != status || reply.Error.Code != status || reply.Error.Message == "" || reply.Error.Type == "" {
		t.Errorf("got %d %.300s, want %d in the spec's form", w.Code, w.Body, status)
	}
}

func TestAllButHealthNeedsAToken(t *testing.T) {
	s := tabletest.Must(New(tabletest.NewLake(t).Catalog, Tokens(writerToken)))(t)
	for _, path := range []string{"/v1/config", "/v1/namespaces", "/v1/oauth/tokens/../../config", "/v1"} {
		wantSpecError(t, answer(s, "GET", path, nil), http.StatusUnauthorized)
	}
	for _, path := range []string{"/", "/metrics", "/healthz/../metrics", "//v1/config"} {
		if w := answer(s, "GET", path, nil); w.Code != http.StatusUnauthorized || !strings.HasPrefix(w.Header().Get("WWW-Authenticate"), "Basic ") {
			t.Errorf("%s: got %d %v, want a browser to be asked to sign in", path, w.Code, w.Header())
		}
	}
	if w := answer(s, "GET", "/healthz", nil); w.Code != http.StatusOK {
		t.Errorf("health: got %d", w.Code)
	}
	form := strings.NewReader("grant_type=client_credentials&client_id=spark&client_secret=" + writerSecret)
	var issued struct {
		Token string `json:"access_token"`
	}
	if err := json.NewDecoder(answer(s, "POST", tokenPath, form, "Content-Type", "application/x-www-form-urlencoded").Body).Decode(&issued); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"/v1/config", "/metrics", "/"} {
		if w := answer(s, "GET", path, nil, "Authorization", "Bearer "+issued.Token); w.Code != http.StatusOK {
			t.Errorf("%s: got %d %s", path, w.Code, w.Body)
		}
	}
}

func TestRefusedRequestsChangeNothing(t *testing.T) {
	lake := tabletest.NewLake(t)
	s := tabletest.Must(New(lake.Catalog))(t)
	const create = `{"namespace": ["db"]}`
	large := strings.Repeat(" ", maxBodySize) + create
	wantSpecError(t, answer(s, "POST", "/v1/namespaces", strings.NewReader(create), "Origin", "http://other.example"), http.StatusForbidden)
	wantSpecError(t, answer(s, "POST", "/v1/namespaces", strings.NewReader(large)), http.StatusRequestEntityTooLarge)
	unsized := io.MultiReader(strings.NewReader(large))
	wantSpecError(t, answer(s, "POST", "/v1/namespaces", unsized), http.StatusRequestEntityTooLarge)
	if namespaces := tabletest.Must(lake.Namespaces(t.Context()))(t); len(namespaces) > 0 {
		t.Errorf("there is now %v", namespaces)
	}
}

func TestChangesAreLoggedAndCounted(t *testing.T) {
	var log strings.Builder
	s := tabletest.Must(New(tabletest.NewLake(t).Catalog, Tokens(writerToken), Logger(slog.New(slog.NewTextHandler(&log, nil)))))(t)
	signed := []string{"Authorization", "Bearer " + writerSecret}
	for range 2 { // the second fails
		answer(s, "POST", "/v1/namespaces", strings.NewReader(`{"namespace": ["db"]}`), signed...)
	}
	answer(s, "GET", "/v1/config", nil, "Authorization", "Bearer "+readerSecret)
	answer(s, "POST", tokenPath, strings.NewReader("grant_type=client_credentials&client_secret="+readerSecret), "Content-Type", "application/x-www-form-urlencoded")
	for i := range 3 {
		answer(s, "GET", fmt.Sprint("/v1/namespaces/db/tables/mine", i), nil, signed...)
		answer(s, "GET", fmt.Sprint("/v1/mine", i), nil, signed...)
		answer(s, fmt.Sprint("mine", i), fmt.Sprint("/mine", i), nil, signed...)
	}
	lines := strings.Split(strings.TrimSpace(log.String()), "\n")
	if len(lines) != 3 || !strings.HasSuffix(lines[0], `who=spark action="create namespace" subject=db`) ||
		strings.Count(log.String(), "wrong token") != 2 || strings.Contains(log.String(), readerSecret) {
		t.Errorf("the log has %s", &log)
	}
	metrics := answer(s, "GET", "/metrics", nil, signed...).Body.String()
	for _, want := range []string{
		`lakekit_changes_total{action="create namespace"} 1`,
		`lakekit_requests_total{code="401",route="other"} 1`,
		`lakekit_request_duration_seconds_count{route="console"} 3`,
		`lakekit_requests_total{code="404",route="GET /v1/namespaces/{namespace}/tables/{table}"} 3`,
	} {
		if !strings.Contains(metrics, want+"\n") {
			t.Errorf("there is no %s in\n%s", want, metrics)
		}
	}
	if strings.Contains(metrics, "mine1") {
		t.Error("a client's text became a label")
	}
}

func TestHealthFollowsTheCatalog(t *testing.T) {
	lake := tabletest.NewLake(t)
	lake.Create("db.t", "id long")
	cat := lake.Reopen().Catalog
	s := tabletest.Must(New(cat))(t)
	before := answer(s, "GET", "/healthz", nil).Code
	cat.Close()
	if after := answer(s, "GET", "/healthz", nil).Code; before != http.StatusOK || after != http.StatusServiceUnavailable {
		t.Errorf("got %d, and with the catalog closed %d", before, after)
	}
}

func TestReportsAreCounted(t *testing.T) {
	lake := tabletest.NewLake(t)
	lake.Create("db.t", "id long")
	s := tabletest.Must(New(lake.Catalog))(t)
	for _, kind := range []string{"scan-report", "scan-report", "commit-report", "mine"} {
		answer(s, "POST", "/v1/namespaces/db/tables/t/metrics", strings.NewReader(`{"report-type": "`+kind+`"}`))
	}
	metrics := answer(s, "GET", "/metrics", nil).Body.String()
	for _, want := range []string{`{kind="scan"} 2`, `{kind="commit"} 1`, `{kind="other"} 1`} {
		if !strings.Contains(metrics, "lakekit_reports_total"+want+"\n") {
			t.Errorf("there is no %s in\n%s", want, metrics)
		}
	}
}
