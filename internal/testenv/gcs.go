package testenv

import (
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"testing"
)

// GCS returns the location of a new, empty bucket in an emulator of Google Cloud
// Storage, and the properties that reach it.
func GCS(t testing.TB) (warehouse string, properties map[string]string) {
	t.Helper()
	endpoint, bucket := Served(t, "gcs", "LAKEKIT_TEST_GCS"), "lakekit-"+strings.ToLower(rand.Text())
	request, err := http.NewRequest(http.MethodPost, endpoint+"/storage/v1/b?project=lakekit", strings.NewReader(`{"name":"`+bucket+`"}`))
	if err != nil {
		t.Fatal(err)
	}
	mustSucceed(t, request)
	return "gs://" + bucket, map[string]string{"gcs.service.host": endpoint, "gcs.oauth2.token": "lakekit-secret"}
}

func mustSucceed(t testing.TB, request *http.Request) {
	t.Helper()
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if body, _ := io.ReadAll(reply.Body); reply.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %s: %s", request.Method, request.URL, reply.Status, body)
	}
}
