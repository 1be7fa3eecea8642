package main

import (
	"context"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/internal/tabletest"
)

// An ending is what a script has said about the tables that it leaves.
type ending struct{ uris, damaged []string }

type endingKey struct{}

func endingOf(ts *testscript.TestScript) *ending { return ts.Value(endingKey{}).(*ending) }

// verifyAtEnd verifies the default catalog of each database that a script leaves behind.
func verifyAtEnd(env *testscript.Env) {
	t, e := env.T().(testing.TB), &ending{}
	env.Values[endingKey{}] = e
	env.Defer(func() {
		if t.Failed() || t.Skipped() {
			return
		}
		for _, path := range tabletest.Must(filesBelow(env.WorkDir, "*.db"))(t) {
			e.uris = append(e.uris, sqlite.URI(path))
		}
		for _, uri := range e.uris {
			cat := tabletest.Must(catalog.Open(context.Background(), uri))(t)
			tabletest.Verify(t, cat, e.damaged...)
			cat.Close()
		}
	})
}
