package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/lakekit/lakekit/catalog"
)

const defaultPort = "9083"

func init() {
	catalog.RegisterBackend("thrift", func(_ context.Context, uri string, c catalog.Config) (catalog.Catalog, error) {
		pointers, err := Connect(uri, c)
		if err != nil {
			return nil, err
		}
		return catalog.New(pointers, c), nil
	})
}

type metastore struct {
	*client
	config catalog.Config
}

// Connect returns a metastore's pointers, for [catalog.New] with the same Config.
// The server is first reached when they are used.
func Connect(uri string, c catalog.Config) (catalog.Pointers, error) {
	if strings.EqualFold(c.Properties["hive.kerberos-authentication"], "true") {
		return nil, fmt.Errorf("%w: a Hive Metastore that needs Kerberos", errors.ErrUnsupported)
	}
	user, _, _ := strings.Cut(c.Properties["ugi"], ":")
	m := &metastore{&client{user: cmp.Or(user, os.Getenv("HADOOP_USER_NAME"), os.Getenv("USER"), os.Getenv("USERNAME"), "lakekit")}, c}
	for server := range strings.SplitSeq(uri, ",") {
		u, err := url.Parse(strings.TrimSpace(server))
		if err != nil || u.Scheme != "thrift" || u.Hostname() == "" || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
			// It is not repeated, since it may hold a password.
			return nil, errors.New("the Hive Metastore URI is not valid: write thrift://HOST:PORT, or several with commas between")
		}
		m.addresses = append(m.addresses, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort)))
	}
	return m, nil
}

// enabled reads a switch from the table, or else from the catalog, where Java's name for it has a prefix.
func (m *metastore) enabled(properties map[string]string, key string, byDefault bool) bool {
	setting := cmp.Or(properties[key], m.config.Properties[key], m.config.Properties["iceberg."+key])
	if setting == "" {
		return byDefault
	}
	return strings.EqualFold(setting, "true")
}

// checkNames admits only what a metastore does. Some versions read other
// characters as patterns, or paste them into SQL.
func checkNames(names ...string) error {
	const longest = 128
	for _, name := range names {
		if name == "" || len(name) > longest || strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != "" {
			return fmt.Errorf("%w %q: in a Hive Metastore, a name has up to %d letters, digits and _, and namespaces do not nest",
				catalog.ErrName, name, longest)
		}
	}
	return nil
}
