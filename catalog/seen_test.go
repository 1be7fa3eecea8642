package catalog

import (
	"context"
	"strconv"
	"testing"
	"time"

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
	const older, newer = "mem://t/00001-a.metadata.json", "mem://t/00002-b.metadata.json"
	meta := storeTable(t, files, older)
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

func TestAVersionTooLargeForTheCacheIsParsedOnceWhileItIsInUse(t *testing.T) {
	files, name := storage.Files{Store: &storagetest.Memory{}, Cache: storage.NewCache(1 << 10)}, Ident{"sales", "orders"}
	var history []metadata.Update
	for id := range int64(longHistory) {
		history = append(history, metadata.AddSnapshot{Snapshot: &metadata.Snapshot{ID: id, SequenceNumber: id + 1, ManifestList: "list"}})
	}
	pointers := &slowPointers{location: "mem://t/00001-a.metadata.json", meanwhile: func() {}}
	storeTable(t, files, pointers.location, history...)
	c := &pointerCatalog{pointers: pointers, config: Config{Files: files}}
	first, firstErr := c.Load(t.Context(), name)
	again, againErr := c.Load(t.Context(), name)
	if firstErr != nil || againErr != nil || first.Metadata != again.Metadata {
		t.Errorf("it was parsed twice, or not at all: %v, %v", firstErr, againErr)
	}
}

func storeTable(t *testing.T, files storage.Files, location string, updates ...metadata.Update) *metadata.Table {
	columns, _ := schema.Parse("id long")
	meta, _ := metadata.New(metadata.Definition{Schema: columns, Location: "mem://t"})
	meta, err := meta.Apply("", time.Now(), updates...)
	if err != nil {
		t.Fatal(err)
	}
	data, _ := meta.Encode(nil)
	if err := storage.WriteAll(t.Context(), files, location, data); err != nil {
		t.Fatal(err)
	}
	return meta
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
