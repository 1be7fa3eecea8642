package testenv

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// GlueVariable holds the endpoint of moto, which emulates AWS Glue.
const GlueVariable = "LAKEKIT_TEST_GLUE"

// gluePage is small, so that every listing in a test has several pages.
const gluePage = 2

// Glue returns the URI of a new, empty Glue catalog, and the properties that reach it.
//
// moto ignores the version in an update, is not atomic, and never pages. A proxy in
// this process supplies all three, as AWS documents them.
func Glue(t testing.TB) (uri string, properties map[string]string) {
	t.Helper()
	proxy := httptest.NewServer(&glueProxy{moto: Served(t, "glue", GlueVariable), account: fmt.Sprintf("%012d", rand.Int64N(1e12))})
	t.Cleanup(proxy.Close)
	return "glue://", map[string]string{
		"glue.endpoint":          proxy.URL,
		"glue.region":            s3Region,
		"glue.access-key-id":     s3KeyID,
		"glue.secret-access-key": s3Secret,
	}
}

type glueProxy struct {
	moto, account string
	oneAtATime    sync.Mutex
}

func (p *glueProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	status := http.StatusBadGateway
	if err == nil {
		status, body, err = p.answer(r.Header, body)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "application/x-amz-json-1.1")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func (p *glueProxy) answer(header http.Header, body []byte) (status int, reply []byte, err error) {
	var request struct {
		DatabaseName, VersionID, NextToken string
		TableInput                         struct{ Name string }
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return 0, nil, err
	}
	p.oneAtATime.Lock()
	defer p.oneAtATime.Unlock()
	operation := strings.TrimPrefix(header.Get("X-Amz-Target"), "AWSGlue.")
	if operation == "UpdateTable" && request.VersionID != "" {
		status, reply, err = p.ask(header, "GetTable", fmt.Appendf(nil, `{"DatabaseName":%q,"Name":%q}`, request.DatabaseName, request.TableInput.Name))
		if status != http.StatusOK {
			return status, reply, err
		}
		var current struct{ Table struct{ VersionID string } }
		if err := json.Unmarshal(reply, &current); err != nil || current.Table.VersionID != request.VersionID {
			return http.StatusBadRequest, []byte(`{"__type":"ConcurrentModificationException"}`), err
		}
	}
	status, reply, err = p.ask(header, operation, body)
	if list, ok := map[string]string{"GetTables": "TableList", "GetDatabases": "DatabaseList"}[operation]; ok && status == http.StatusOK {
		reply, err = pageOf(reply, list, request.NextToken)
	}
	return status, reply, err
}

func pageOf(reply []byte, list, token string) ([]byte, error) {
	var whole map[string]json.RawMessage
	var items []json.RawMessage
	if err := json.Unmarshal(reply, &whole); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(whole[list], &items); err != nil {
		return nil, err
	}
	first, _ := strconv.Atoi(token) // the first page has none
	end := min(first+gluePage, len(items))
	page := map[string]any{list: items[min(first, end):end]}
	if end < len(items) {
		page["NextToken"] = strconv.Itoa(end)
	}
	return json.Marshal(page)
}

func (p *glueProxy) ask(header http.Header, operation string, body []byte) (status int, reply []byte, err error) {
	request, err := http.NewRequest(http.MethodPost, p.moto, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Authorization", header.Get("Authorization")) // which names the service
	request.Header.Set("Content-Type", header.Get("Content-Type"))
	request.Header.Set("X-Amz-Target", "AWSGlue."+operation)
	request.Header.Set("X-Moto-Account-Id", p.account)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}
