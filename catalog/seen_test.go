package catalog

import (
	"context"
	"strconv"
	"testing"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// noTables accepts every change of a name, and finds none.
type noTables struct{ Pointers }

func (noTables) Get(context.Context, Ident) (string, error) { return "", ErrNoTable }
func (noTables) Drop(context.Context, Ident) error          { return nil }
func (noTables) Rename(context.Context, Ident, Ident) error { return nil }

func TestNothingIsKeptForATableThatIsGone(t *testing.T) {
	c := &pointerCatalog{pointers: noTables{}, config: Config{Files: storage.Files{Cache: storage.NewCache(1 << 20)}}}
	c.superseded.byTable = map[string][]supersededFile{}
	see := func(id string) Ident {
		name := Ident{"sales", id}
		c.superseded.byTable[id] = []supersededFile{{}}
		c.saw(&Entry{Name: name, Location: id, Metadata: &metadata.Table{UUID: id}})
		return name
	}
	want := func(tables int) {
		t.Helper()
		if len(c.seen.byName) != tables || len(c.superseded.byTable) != tables {
			t.Fatalf("%d names and %d lists of files are kept, want %d", len(c.seen.byName), len(c.superseded.byTable), tables)
		}
	}

	renamed := Ident{"sales", "renamed"}
	_ = c.Rename(t.Context(), see("dropped here"), renamed)
	want(1)
	_ = c.Drop(t.Context(), renamed)
	_, _ = c.Load(t.Context(), see("dropped elsewhere"))
	want(0)
	for i := range maxSeenTables + 10 {
		see(strconv.Itoa(i))
	}
	want(maxSeenTables)
}
