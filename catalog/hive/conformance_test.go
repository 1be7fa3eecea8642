package hive

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/catalogtest"
	"github.com/lakekit/lakekit/internal/testenv"
)

func TestConformance(t *testing.T) {
	for mode, locks := range map[string]string{"locks": "true", "conditional alter": "false"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			uri, _ := testenv.Hive(t)
			catalogtest.Run(t, func(*testing.T) string {
				prefix := freshName()
				catalog.RegisterBackend(prefix, func(_ context.Context, _ string, c catalog.Config) (catalog.Catalog, error) {
					c.Properties = map[string]string{lockEnabled: locks}
					p, err := Connect(uri, c)
					return catalog.New(share{p, prefix}, c), err
				})
				return prefix + "://"
			}, catalogtest.PlainNames, catalogtest.OneCatalog)
		})
	}
}

func freshName() string { return "t" + strings.ToLower(rand.Text()[:12]) }

// A share is the databases whose names have a prefix. It stands for an empty
// metastore, which would take seconds to start.
type share struct {
	catalog.Pointers
	prefix string
}

func (s share) full(name catalog.Ident) catalog.Ident {
	return catalog.Ident{Namespace: s.prefix + name.Namespace, Table: name.Table}
}

func (s share) Get(ctx context.Context, name catalog.Ident) (string, error) {
	return s.Pointers.Get(ctx, s.full(name))
}

func (s share) Swap(ctx context.Context, name catalog.Ident, from, to string) (bool, error) {
	return s.Pointers.Swap(ctx, s.full(name), from, to)
}

func (s share) Rename(ctx context.Context, from, to catalog.Ident) error {
	return s.Pointers.Rename(ctx, s.full(from), s.full(to))
}

func (s share) Drop(ctx context.Context, name catalog.Ident) error {
	return s.Pointers.Drop(ctx, s.full(name))
}

func (s share) CreateNamespace(ctx context.Context, namespace string) error {
	return s.Pointers.CreateNamespace(ctx, s.prefix+namespace)
}

func (s share) DropNamespace(ctx context.Context, namespace string) error {
	return s.Pointers.DropNamespace(ctx, s.prefix+namespace)
}

func (s share) Namespaces(ctx context.Context) (ours []string, err error) {
	all, err := s.Pointers.Namespaces(ctx)
	for _, name := range all {
		if name, ok := strings.CutPrefix(name, s.prefix); ok {
			ours = append(ours, name)
		}
	}
	return ours, err
}

func (s share) Tables(ctx context.Context, namespace string) ([]catalog.Ident, error) {
	if namespace != "" {
		namespace = s.prefix + namespace
	}
	names, err := s.Pointers.Tables(ctx, namespace)
	names = slices.DeleteFunc(names, func(name catalog.Ident) bool { return !strings.HasPrefix(name.Namespace, s.prefix) })
	for i, name := range names {
		names[i].Namespace = strings.TrimPrefix(name.Namespace, s.prefix)
	}
	return names, err
}
