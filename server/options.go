package server

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/lakekit/lakekit/server/internal/access"
)

// An Option changes how a [Server] is set up.
type Option func(*settings)

type settings struct {
	tokens        []Token
	tokensGiven   bool
	tls           *tls.Config
	behindProxy   bool
	hosts         []string
	logger        *slog.Logger
	maintainEvery time.Duration
}

// Tokens lets in only the holders of these tokens. Without it everybody may do
// everything, and so only loopback is served.
func Tokens(tokens ...Token) Option {
	return func(s *settings) { s.tokens, s.tokensGiven = append(s.tokens, tokens...), true }
}

// TLS makes [Server.Serve] speak HTTPS. The names in its certificates are allowed hosts.
func TLS(config *tls.Config) Option { return func(s *settings) { s.tls = config } }

// BehindProxy says that clients come through a proxy that provides TLS. It needs
// [Tokens], even on loopback.
func BehindProxy() Option { return func(s *settings) { s.behindProxy = true } }

// AllowHosts adds names by which clients may call the server, on any port. Addresses
// and localhost are always allowed.
func AllowHosts(names ...string) Option {
	return func(s *settings) { s.hosts = append(s.hosts, names...) }
}

// Logger receives a line for each change, with who made it, and for each failure.
// Without it nothing is logged.
func Logger(logger *slog.Logger) Option { return func(s *settings) { s.logger = logger } }

// MaintainEvery makes [Server.Serve] maintain every table when it starts, and again
// this long after each run.
func MaintainEvery(pause time.Duration) Option { return func(s *settings) { s.maintainEvery = pause } }

func (s *settings) check() error {
	switch {
	case s.tokensGiven && len(s.tokens) == 0: // an empty list must not open the server
		return errors.New("the list of tokens is empty")
	case s.behindProxy && !s.tokensGiven:
		return fmt.Errorf("%w: behind a proxy it needs tokens", ErrExposed)
	case s.maintainEvery < 0:
		return errors.New("the pause between runs of maintenance cannot be negative")
	}
	return nil
}

func (s *settings) site() (access.Site, error) {
	site := access.Site{Proxied: s.behindProxy}
	for _, host := range s.hosts {
		name := access.HostName(host)
		if name == "" || strings.ContainsAny(host, "/*@ ") {
			return site, fmt.Errorf("%q is not a host's name, such as lake.example.com", host)
		}
		site.Hosts = append(site.Hosts, name)
	}
	if s.tls == nil {
		return site, nil
	}
	for _, chain := range s.tls.Certificates {
		if len(chain.Certificate) == 0 {
			return site, errors.New("a TLS certificate is empty")
		}
		leaf, err := x509.ParseCertificate(chain.Certificate[0])
		if err != nil {
			return site, fmt.Errorf("a TLS certificate: %w", err)
		}
		site.Certificates = append(site.Certificates, leaf)
	}
	return site, nil
}
