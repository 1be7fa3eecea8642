package confine

import (
	"context"
	"errors"
	"iter"

	"github.com/lakekit/lakekit/storage"
)

// Store returns s for the warehouse alone: any other location fails with [ErrOutside].
func (w *Warehouse) Store(s storage.Store) storage.Store { return store{s, w} }

// store does not embed what it guards, so that a new method cannot pass unguarded.
type store struct {
	files     storage.Store
	warehouse *Warehouse
}

func (s store) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	if err := s.warehouse.Check(location); err != nil {
		return nil, err
	}
	return s.files.Open(ctx, location, size)
}

func (s store) Create(ctx context.Context, location string) (storage.Writer, error) {
	if err := s.warehouse.Check(location); err != nil {
		return nil, err
	}
	return s.files.Create(ctx, location)
}

// Delete removes those that are inside, and reports the first that is not.
func (s store) Delete(ctx context.Context, locations ...string) error {
	var refused error
	inside := make([]string, 0, len(locations))
	for _, location := range locations {
		if err := s.warehouse.Check(location); err == nil {
			inside = append(inside, location)
		} else if refused == nil {
			refused = err
		}
	}
	return errors.Join(refused, s.files.Delete(ctx, inside...))
}

// List relies on a Store following no link below the folder.
func (s store) List(ctx context.Context, folder string) iter.Seq2[storage.Object, error] {
	if err := s.warehouse.Check(folder); err != nil {
		return func(yield func(storage.Object, error) bool) { yield(storage.Object{}, err) }
	}
	return s.files.List(ctx, folder)
}
