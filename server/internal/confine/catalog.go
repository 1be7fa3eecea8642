package confine

import (
	"context"
	"errors"
	"path"
	"strings"
	"sync"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/storage"
)

// Catalog returns cat with its store confined, but for one thing: a metadata file that
// the catalog itself points at can be read wherever it lies. No client can make such a
// pointer. Its table stays readable to engines, and a clean-up can see which folders
// inside the warehouse that table uses.
func (w *Warehouse) Catalog(cat catalog.Served) catalog.Served {
	return cat.WithStore(&pointedStore{Store: w.Store(cat.Config().Files.Store), unconfined: cat})
}

type pointedStore struct {
	storage.Store
	unconfined catalog.Served

	mu       sync.Mutex
	pointers map[string]bool // as of the last survey
}

func (s *pointedStore) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	file, refusal := s.Store.Open(ctx, location, size)
	if !errors.Is(refusal, ErrOutside) {
		return file, refusal
	}
	switch pointed, err := s.isPointedAt(ctx, location); {
	case err != nil:
		return nil, err
	case !pointed:
		return nil, refusal
	}
	return s.unconfined.Config().Files.Open(ctx, location, size)
}

func (s *pointedStore) isPointedAt(ctx context.Context, location string) (bool, error) {
	s.mu.Lock()
	known := s.pointers[location]
	s.mu.Unlock()
	// Only a metadata file is worth a survey: a table may name thousands of others outside.
	if known || !strings.Contains(path.Base(location), ".json") {
		return known, nil
	}
	survey, err := s.unconfined.Survey(ctx)
	if err != nil {
		return false, err
	}
	pointers := make(map[string]bool, len(survey.Pointers))
	for _, p := range survey.Pointers {
		pointers[p.Location] = true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pointers = pointers
	return pointers[location], nil
}
