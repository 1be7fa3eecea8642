package catalog

import (
	"context"
	"strconv"
	"testing"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
)

// noTables accepts every change of a name, and finds none.
type noTables struct{ Pointers }

func (noTables) Get(context.Context, Ident) (string, error) { return "", ErrNoTable }
func (noTables) Drop(context.Context, Ident) error          { return nil }
func (noTables) Rename(context.Context, Ident, Ident) error { return nil }

// slowPointers answer with a location, and let something happen before the answer arrives.
type slowPointers struct {
	Pointers
	location  string
	meanwhile func()
}

func (p *slowPointers) Get(context.Context, Ident) (string, error) {
	p.meanwhile()
	return p.location, nil
}

func TestALoadThatACommitOvertakesLeavesTheNewerVersionCached(t *testing.T) {
	files, name := storage.Files{Store: &storagetest.Memory{}, Cache: storage.NewCache(1 << 20)}, Ident{"sales", "orders"}
	columns, _ := schema.Parse("id long")
	meta, _ := metadata.New(metadata.Definition{Schema: columns, Location: "mem://t"})
	data, _ := meta.Encode(nil)
	const older, newer = "mem://t/00001-a.metadata.json", "mem://t/00002-b.metadata.json"
	if err := storage.WriteAll(t.Context(), files, older, data); err != nil {
		t.Fatal(err)
	}
	pointers := &slowPointers{location: older}
	c := &pointerCatalog{pointers: pointers, config: Config{Files: files}}
	loadAndWant := func(cached string) {
		t.Helper()
		if _, err := c.Load(t.Context(), name); err != nil {
			t.Fatal(err)
		}
		for _, location := range []string{older, newer} {
			if _, has := storage.Peek[*metadata.Table](files.Cache, location); has != (location == cached) {
				t.Errorf("%s is in the cache: %v", location, has)
			}
		}
	}
	pointers.meanwhile = func() {
		committed := &Entry{Name: name, Location: newer, Metadata: meta, Files: files}
		committed.Remember()
		c.saw(committed, older)
	}
	loadAndWant(newer)
	pointers.meanwhile = func() {} // so it must have been registered at the older file
	loadAndWant(older)
}

func TestNothingIsKeptForATableThatIsGone(t *testing.T) {
	c := &pointerCatalog{pointers: noTables{}, config: Config{Files: storage.Files{Cache: storage.NewCache(1 << 20)}}}
	c.superseded.byTable = map[string][]supersededFile{}
	see := func(id string) Ident {
		name := Ident{"sales", id}
		c.superseded.byTable[id] = []supersededFile{{}}
		c.saw(&Entry{Name: name, Location: id, Metadata: &metadata.Table{UUID: id}}, "")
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
