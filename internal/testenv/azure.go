package testenv

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

const azureAccount, azureKey = "lakekit", "lakekit-secret"

// Azure returns the location of a new, empty container in an emulator of Azure Blob
// Storage, which is removed when the test ends, and the properties that reach it.
func Azure(t testing.TB) (warehouse string, properties map[string]string) {
	t.Helper()
	endpoint, container := Served(t, "azure", "LAKEKIT_TEST_AZURE"), "lakekit-"+strings.ToLower(rand.Text())
	send := func(method string) {
		request, err := http.NewRequest(method, endpoint+"/"+container+"?restype=container&"+AzureSAS(), nil)
		if err != nil {
			t.Fatal(err)
		}
		mustSucceed(t, request)
	}
	send(http.MethodPut)
	t.Cleanup(func() { send(http.MethodDelete) })
	key := base64.StdEncoding.EncodeToString([]byte(azureKey))
	return "abfss://" + container + "@" + azureAccount + ".dfs.core.windows.net", map[string]string{
		"adls.connection-string": "AccountName=" + azureAccount + ";AccountKey=" + key + ";BlobEndpoint=" + endpoint,
	}
}

// AzureSAS returns a shared access signature that allows everything in the account of [Azure].
func AzureSAS() string {
	const permissions, services, resources, expiry, version = "rwdlac", "b", "sco", "2100-01-01T00:00:00Z", "2019-12-12"
	mac := hmac.New(sha256.New, []byte(azureKey))
	mac.Write([]byte(strings.Join([]string{azureAccount, permissions, services, resources, "", expiry, "", "", version, ""}, "\n")))
	return url.Values{
		"sp": {permissions}, "ss": {services}, "srt": {resources}, "se": {expiry}, "sv": {version},
		"sig": {base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}.Encode()
}
