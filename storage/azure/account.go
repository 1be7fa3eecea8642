package azure

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
)

// azureDomains are where a location may send credentials. Whoever can write to
// a table chooses its locations, so any other host must come from the settings.
var azureDomains = []string{".core.windows.net", ".core.usgovcloudapi.net", ".core.chinacloudapi.cn", ".fabric.microsoft.com"}

// An account is what settings say of a storage account. Without a name, it is any.
type account struct {
	name, endpoint string
	credential
}

// A credential has one field set, or none for Azure's default credentials.
type credential struct {
	key, sas, token, clientSecret string
	vendedFor                     string // the end of the name of a property that holds a SAS
	anonymous                     bool
}

// findAccount gathers the settings for a location's host, which may be empty.
// Those that name another account are passed over.
func findAccount(properties map[string]string, host string) (account, error) {
	name, domain, _ := strings.Cut(host, ".")
	if name == "" {
		for _, a := range settings(properties, "", "") {
			name = cmp.Or(name, a.name)
		}
	}
	if name == "" {
		return account{}, errors.New("it names no account; write CONTAINER@ACCOUNT.dfs.core.windows.net, or set adls.account-name")
	}
	domain = cmp.Or(domain, "dfs.core.windows.net")
	found := account{name: name}
	for _, a := range settings(properties, name, domain) {
		if a.name == "" || strings.EqualFold(a.name, name) {
			found.endpoint, found.credential = cmp.Or(found.endpoint, a.endpoint), cmp.Or(found.credential, a.credential)
		}
	}
	if found.endpoint == "" {
		if !slices.ContainsFunc(azureDomains, func(known string) bool { return domain == "dfs"+known || domain == "blob"+known }) ||
			strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			return account{}, fmt.Errorf("%s.%s is not an Azure host; give its URL in adls.connection-string.%[1]s", name, domain)
		}
		found.endpoint = "https://" + name + "." + domain
	}
	// A data lake serves the same files as blobs.
	found.endpoint = strings.Replace(found.endpoint, ".dfs.", ".blob.", 1)
	if u, err := url.Parse(found.endpoint); err != nil || u.Host == "" || u.User != nil {
		return account{}, fmt.Errorf("the endpoint of account %s is not a URL", name)
	}
	return found, nil
}

// settings lists all that is said of accounts, with what takes precedence first.
func settings(p map[string]string, name, domain string) (all []account) {
	_, cloud, _ := strings.Cut(domain, ".")
	for _, scope := range []string{name + "." + domain, name + ".dfs." + cloud, name + ".blob." + cloud, name} {
		if p["adls.sas-token."+scope] != "" {
			all = append(all, account{credential: credential{vendedFor: scope}})
		}
		scoped := parseConnectionString(p["adls.connection-string."+scope])
		scoped.name = ""
		all = append(all, scoped)
	}
	named := p["adls.account-name"]
	inEnvironment := cmp.Or(os.Getenv("AZURE_STORAGE_ACCOUNT"), os.Getenv("AZURE_STORAGE_ACCOUNT_NAME"))
	return append(all,
		parseConnectionString(p["adls.connection-string"]),
		account{name: p["adls.auth.shared-key.account.name"], credential: credential{key: p["adls.auth.shared-key.account.key"]}},
		account{name: named, endpoint: configuredEndpoint(p, name), credential: credential{key: p["adls.account-key"]}},
		account{name: named, credential: credential{sas: p["adls.sas-token"]}},
		account{credential: credential{token: p["adls.token"]}},
		account{credential: credential{clientSecret: p["adls.client-secret"]}},
		account{credential: credential{anonymous: strings.EqualFold(p["adls.anon"], "true")}},
		parseConnectionString(os.Getenv("AZURE_STORAGE_CONNECTION_STRING")),
		account{name: inEnvironment, credential: credential{key: cmp.Or(os.Getenv("AZURE_STORAGE_KEY"), os.Getenv("AZURE_STORAGE_ACCOUNT_KEY"))}},
		account{name: inEnvironment, credential: credential{sas: os.Getenv("AZURE_STORAGE_SAS_TOKEN")}},
	)
}

// configuredEndpoint reads PyIceberg's ways to name a host.
func configuredEndpoint(p map[string]string, name string) string {
	scheme := cmp.Or(p["adls.blob-storage-scheme"], "https") + "://"
	switch authority := p["adls.blob-storage-authority"]; {
	case strings.HasPrefix(authority, "."):
		return scheme + name + authority
	case authority != "":
		return scheme + authority + "/" + name
	case p["adls.account-host"] != "":
		return scheme + p["adls.account-host"]
	}
	return ""
}

// parseConnectionString also takes a bare URL, which is what Java's property holds.
func parseConnectionString(text string) account {
	if strings.HasPrefix(text, "http") {
		text = "BlobEndpoint=" + text
	}
	fields := map[string]string{}
	for field := range strings.SplitSeq(text, ";") {
		key, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		fields[strings.ToLower(key)] = value
	}
	endpoint, query, _ := strings.Cut(fields["blobendpoint"], "?")
	a := account{name: fields["accountname"], endpoint: endpoint}
	a.credential = cmp.Or(credential{key: fields["accountkey"]}, credential{sas: cmp.Or(fields["sharedaccesssignature"], query)})
	if endpoint == "" && a.name != "" {
		a.endpoint = cmp.Or(fields["defaultendpointsprotocol"], "https") + "://" + a.name + ".blob." + cmp.Or(fields["endpointsuffix"], "core.windows.net")
	}
	if u, err := url.Parse(endpoint); err == nil && a.name == "" {
		if a.name, _, _ = strings.Cut(u.Hostname(), "."); strings.Trim(u.Path, "/") != "" {
			a.name = path.Base(u.Path) // as an emulator has it
		}
	}
	return a
}
