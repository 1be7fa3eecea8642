package access

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// A Site is the names that a server goes by. It keeps out the web pages that an
// operator's browser has open, which can reach loopback and may carry a sign-in.
type Site struct {
	// Hosts are names as [HostName] gives them. Addresses and localhost need not be listed.
	Hosts []string
	// Certificates vouch for more names.
	Certificates []*x509.Certificate
	// Proxied tells that a proxy may have replaced the Host that the browser sent.
	Proxied bool
}

// HostName returns a host without its port, in one spelling.
func HostName(host string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
}

// Check refuses a request for a name that is not the server's, or from another site's page.
func (s Site) Check(r *http.Request) error {
	if !s.goesBy(HostName(r.Host)) {
		return fmt.Errorf("this server does not go by the name %.300q; its operator can allow that host", r.Host)
	}
	if !s.fromItself(r) {
		return errors.New("requests from the pages of other sites are refused")
	}
	return nil
}

// goesBy stops DNS rebinding, in which a page's own name comes to point here. That
// cannot be done with an address.
func (s Site) goesBy(name string) bool {
	if _, err := netip.ParseAddr(name); err == nil || name == "localhost" || slices.Contains(s.Hosts, name) {
		return true
	}
	return slices.ContainsFunc(s.Certificates, func(c *x509.Certificate) bool { return c.VerifyHostname(name) == nil })
}

// fromItself is stricter than http.CrossOriginProtection, which lets every GET pass:
// here a GET can cost a scan, and how long it takes tells of the rows.
func (s Site) fromItself(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site == "cross-site" || site == "same-site" {
		followsLink := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
		if !followsLink {
			return false
		}
	}
	if r.Header["Origin"] == nil {
		return true
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	if err != nil || origin.Host == "" {
		return false
	}
	return strings.EqualFold(origin.Host, r.Host) || s.Proxied && origin.Scheme == "https" && slices.Contains(s.Hosts, HostName(origin.Host))
}
