package azure

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/internal/buckettest"
	"github.com/lakekit/lakekit/storage/storagetest"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AZURE_") {
			os.Unsetenv(name)
		}
	}
	// Of the default credentials, this one alone asks no metadata service.
	os.Setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
	m.Run()
}

func TestConformance(t *testing.T) {
	t.Parallel()
	warehouse, properties := testenv.Azure(t)
	storagetest.Conformance(t, storage.New(properties), warehouse)
}

// emulator returns a new container's name, and its account.
func emulator(t *testing.T) (string, account) {
	warehouse, properties := testenv.Azure(t)
	name, _, _ := strings.Cut(strings.TrimPrefix(warehouse, "abfss://"), "@")
	return name, parseConnectionString(properties["adls.connection-string"])
}

func TestEverySpellingReachesTheBlobThatOthersSee(t *testing.T) {
	name, a := emulator(t)
	const host = "lakekit.dfs.core.windows.net"
	authority := strings.TrimSuffix(strings.TrimPrefix(a.endpoint, "http://"), "/lakekit")
	for root, properties := range map[string]map[string]string{
		"abfs://" + name + "@" + host: {
			"adls.connection-string." + host: a.endpoint, "adls.auth.shared-key.account.name": a.name, "adls.auth.shared-key.account.key": a.key,
		},
		"abfss://" + name + "@" + host: {"adls.connection-string." + host: a.endpoint, "adls.sas-token." + host: testenv.AzureSAS()},
		"wasb://" + name + "@lakekit.blob.core.windows.net": {
			"adls.connection-string": "BlobEndpoint=" + a.endpoint + ";SharedAccessSignature=" + testenv.AzureSAS(),
		},
		"wasbs://" + name: {
			"adls.account-name": a.name, "adls.sas-token": "?" + testenv.AzureSAS(),
			"adls.blob-storage-authority": authority, "adls.blob-storage-scheme": "http",
		},
	} {
		key := root[:5] + `/k=a%2Fb#c?d"e/__0x25__`
		if err := storage.WriteAll(t.Context(), storage.New(properties), root+"/"+key, []byte(root)); err != nil {
			t.Fatal(err)
		}
		if got := send(t, http.MethodGet, a.endpoint+"/"+name+"/"+url.PathEscape(key), nil); got != root {
			t.Errorf("%s: another client reads %q", root, got)
		}
	}
}

func send(t *testing.T, method, blob string, header http.Header) string {
	request, err := http.NewRequest(method, blob+"?"+testenv.AzureSAS(), nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header = header
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s: %s, %v", blob, reply.Status, err)
	}
	return string(body)
}

func TestADataLakesFoldersAreNoFiles(t *testing.T) {
	name, a := emulator(t)
	send(t, http.MethodPut, a.endpoint+"/"+name+"/data", http.Header{"x-ms-blob-type": {"BlockBlob"}, "x-ms-meta-hdi_isfolder": {"true"}})
	s := storage.New(map[string]string{"adls.connection-string": a.endpoint + "?" + testenv.AzureSAS()})
	for object, err := range s.List(t.Context(), "abfs://"+name) {
		t.Errorf("listed %v, %v", object, err)
	}
}

func TestFailuresAreNoMissingFileAndShowNoSecret(t *testing.T) {
	t.Parallel()
	name, a := emulator(t)
	const closed = "http://127.0.0.1:1"
	for _, c := range []struct{ container, settings, want string }{
		{name, "BlobEndpoint=" + a.endpoint + ";AccountKey=hunter22", "permission denied"},
		{name, "BlobEndpoint=" + a.endpoint + ";AccountKey=hunter2!", "base64"},
		{name, a.endpoint + "?" + strings.Replace(testenv.AzureSAS(), "sig=", "sig=hunter2", 1), "permission denied"},
		{name, closed + "/lakekit?sig=hunter2", closed},
		{"absent", a.endpoint + "?" + testenv.AzureSAS(), "bucket does not exist"},
	} {
		_, err := storage.New(map[string]string{"adls.connection-string": c.settings}).Open(t.Context(), "abfs://"+c.container+"/k", -1)
		if text := fmt.Sprint(err); !strings.Contains(text, c.want) || strings.Contains(text, "hunter2") || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestAVendedSignatureIsRenewed(t *testing.T) {
	name, a := emulator(t)
	const host = "lakekit.dfs.core.windows.net"
	vend := func(sas string, life time.Duration) map[string]string {
		return map[string]string{
			"adls.connection-string." + host: a.endpoint, "adls.sas-token." + host: sas,
			"adls.sas-token-expires-at-ms." + host: fmt.Sprint(time.Now().Add(life).UnixMilli()),
		}
	}
	s := storage.NewRenewing(vend("sig=expired", -time.Minute), func(context.Context) (map[string]string, error) {
		return vend(testenv.AzureSAS(), time.Hour), nil
	})
	if err := storage.WriteAll(t.Context(), s, "abfss://"+name+"@"+host+"/k", nil); err != nil {
		t.Error(err)
	}
}

func TestSettingsApplyOnlyToTheirOwnAccount(t *testing.T) {
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountName=three;AccountKey=c;EndpointSuffix=core.chinacloudapi.cn")
	properties := map[string]string{"adls.account-name": "one", "adls.account-key": "a", "adls.sas-token.two.dfs.core.windows.net": "b"}
	for host, want := range map[string]account{
		"":                                {"one", "https://one.blob.core.windows.net", credential{key: "a"}},
		"two.blob.core.windows.net":       {"two", "https://two.blob.core.windows.net", credential{vendedFor: "two.dfs.core.windows.net"}},
		"three":                           {"three", "https://three.blob.core.chinacloudapi.cn", credential{key: "c"}},
		"four.dfs.core.usgovcloudapi.net": {"four", "https://four.blob.core.usgovcloudapi.net", credential{}},
		"one.example.com":                 {},
		"one:1?.dfs.core.windows.net":     {},
	} {
		if got, err := findAccount(properties, host); got != want || (err != nil) != (want == account{}) {
			t.Errorf("%q: got %+v, %v", host, got, err)
		}
	}
}

func TestFaultsOnTheWayChangeNothing(t *testing.T) {
	name, a := emulator(t)
	proxy := testenv.NewHTTPProxy(t, strings.TrimSuffix(a.endpoint, "/lakekit"))
	s := storage.New(map[string]string{"adls.connection-string": "BlobEndpoint=" + proxy.URL + "/lakekit;AccountKey=" + a.key})
	buckettest.Faults(t, s, "abfs://"+name, proxy)
}
