package gcs_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/storage"
	_ "github.com/lakekit/lakekit/storage/gcs"
	"github.com/lakekit/lakekit/storage/internal/buckettest"
	"github.com/lakekit/lakekit/storage/storagetest"
)

func TestMain(m *testing.M) {
	os.Setenv("GCE_METADATA_HOST", "127.0.0.1:1")
	os.Unsetenv("STORAGE_EMULATOR_HOST")
	m.Run()
}

func TestConformance(t *testing.T) {
	warehouse, properties := testenv.GCS(t)
	storagetest.Conformance(t, storage.New(properties), warehouse)
}

// refusing returns the URL of a server that refuses every request, after showing it.
func refusing(t *testing.T, see func(*http.Request)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		see(r)
		http.Error(w, `{"error": {"code": 403, "message": "no access"}}`, http.StatusForbidden)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestARefusalIsNoMissingFileAndShowsNoToken(t *testing.T) {
	s := storage.New(map[string]string{"gcs.oauth2.token": "hunter2", "gcs.user-project": "payer", "gcs.service.host": refusing(t, func(r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer hunter2" || r.FormValue("userProject") != "payer" {
			t.Errorf("%s lacks the token or the payer", r.URL)
		}
	})})
	_, opened := s.Open(t.Context(), "gs://b/k", -1)
	errs := []error{opened, storage.WriteAll(t.Context(), s, "gs://b/k", nil), s.Delete(t.Context(), "gs://b/k")}
	for _, err := range s.List(t.Context(), "gs://b") {
		errs = append(errs, err)
	}
	for _, err := range errs {
		if len(errs) != 4 || !errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAVendedTokenIsRenewedBeforeItExpires(t *testing.T) {
	vend := func(token string, life time.Duration) map[string]string {
		return map[string]string{"gcs.oauth2.token": token, "gcs.oauth2.token-expires-at": fmt.Sprint(time.Now().Add(life).UnixMilli())}
	}
	sent := make(chan string, 2)
	properties, renewals := vend("old", time.Minute), 0
	properties["gcs.service.host"] = refusing(t, func(r *http.Request) { sent <- r.Header.Get("Authorization") })
	s := storage.NewRenewing(properties, func(context.Context) (map[string]string, error) {
		renewals++
		return vend("new", time.Hour), nil
	})
	for range 2 {
		if err := s.Delete(t.Context(), "gs://b/k"); !errors.Is(err, fs.ErrPermission) {
			t.Fatal(err)
		}
	}
	if got := []string{<-sent, <-sent}; renewals != 1 || !slices.Equal(got, []string{"Bearer new", "Bearer new"}) {
		t.Errorf("sent %q after %d renewals", got, renewals)
	}
}

func TestBadSettingsAreNamedAndAreNoMissingFile(t *testing.T) {
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", filepath.Join(t.TempDir(), "absent.json"))
	host := refusing(t, func(*http.Request) { t.Error("a request was sent") })
	for want, properties := range map[string]map[string]string{
		"absent.json":        {"gcs.service.host": host},
		"gcs.service.host":   {"gcs.service.host": "hunter2", "gcs.no-auth": "true"},
		"gcs.encryption-key": {"gcs.service.host": host, "gcs.encryption-key": "hunter2"},
	} {
		_, err := storage.New(properties).Open(t.Context(), "gs://b/k", -1)
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "hunter2") || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v, want it to name %s", err, want)
		}
	}
}

func TestFaultsOnTheWayChangeNothing(t *testing.T) {
	warehouse, properties := testenv.GCS(t)
	proxy := testenv.NewHTTPProxy(t, properties["gcs.service.host"])
	properties["gcs.service.host"] = proxy.URL
	buckettest.Faults(t, storage.New(properties), warehouse, proxy)
}

func TestAnUploadGivesUpOnAServerThatStaysBusy(t *testing.T) {
	t.Parallel()
	warehouse, properties := testenv.GCS(t)
	proxy := testenv.NewHTTPProxy(t, properties["gcs.service.host"])
	proxy.OnRequest(func(r *http.Request) testenv.Fault {
		if r.Method == http.MethodGet {
			return testenv.NoFault
		}
		return testenv.Throttle
	})
	properties["gcs.service.host"] = proxy.URL
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := storage.WriteAll(ctx, storage.New(properties), warehouse+"/f", nil); err == nil || ctx.Err() != nil {
		t.Errorf("got %v after %d requests", err, len(proxy.Requests()))
	}
}
