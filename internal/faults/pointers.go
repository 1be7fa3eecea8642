package faults

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lakekit/lakekit/catalog"
)

// pointers is a process's [catalog.Pointers]. Of the Directory it has only what
// commits and maintenance use, and every namespace exists.
type pointers struct {
	catalog.Directory
	process *Process
}

func (p pointers) call(ctx context.Context, method, subject string, effect func() error) error {
	if time.Now().UnixNano() < p.process.cutOffUntil.Load() {
		return fmt.Errorf("%w: the catalog is out of reach", ErrInjected)
	}
	return p.process.call(ctx, method, subject, effect)
}

func (p pointers) CreateNamespace(ctx context.Context, namespace string) error {
	return p.call(ctx, "CreateNamespace", namespace, noEffect)
}

func (p pointers) Get(ctx context.Context, name catalog.Ident) (string, error) {
	if err := p.call(ctx, "Get", name.String(), noEffect); err != nil {
		return "", err
	}
	w := p.process.world
	w.mu.Lock()
	defer w.mu.Unlock()
	location, ok := w.pointers[name]
	if !ok {
		return "", fmt.Errorf("%w: %s", catalog.ErrNoTable, name)
	}
	return location, nil
}

func (p pointers) Survey(ctx context.Context) (s catalog.Survey, err error) {
	if err := p.call(ctx, "Survey", "", noEffect); err != nil {
		return s, err
	}
	w := p.process.world
	w.mu.Lock()
	defer w.mu.Unlock()
	for name, location := range w.pointers {
		s.Pointers = append(s.Pointers, catalog.Pointer{Name: name, Location: location})
	}
	return s, nil
}

func (p pointers) Tables(ctx context.Context, namespace string) (names []catalog.Ident, _ error) {
	s, err := p.Survey(ctx)
	for _, pointer := range s.Pointers {
		if namespace == "" || pointer.Name.Namespace == namespace {
			names = append(names, pointer.Name)
		}
	}
	slices.SortFunc(names, func(a, b catalog.Ident) int { return strings.Compare(a.String(), b.String()) })
	return names, err
}

func (p pointers) Rename(ctx context.Context, from, to catalog.Ident) error {
	return p.call(ctx, "Rename", from.String(), func() error { return p.process.world.move(from, &to) })
}

func (p pointers) Drop(ctx context.Context, name catalog.Ident) error {
	return p.call(ctx, "Drop", name.String(), func() error { return p.process.world.move(name, nil) })
}

// move gives a pointer another name, or none.
func (w *World) move(from catalog.Ident, to *catalog.Ident) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	location, ok := w.pointers[from]
	if !ok {
		return fmt.Errorf("%w: %s", catalog.ErrNoTable, from)
	}
	if to != nil {
		if _, taken := w.pointers[*to]; taken {
			return fmt.Errorf("%w: %s", catalog.ErrTableExists, to)
		}
		w.pointers[*to] = location
	}
	delete(w.pointers, from)
	return nil
}

var errMoved = errors.New("the pointer has moved")

func (p pointers) Swap(ctx context.Context, name catalog.Ident, from, to string) (bool, error) {
	err := p.call(ctx, "Swap", name.String(), func() error { return p.process.world.swap(name, from, to) })
	if errors.Is(err, errMoved) {
		return false, nil
	}
	return err == nil, err
}

func (w *World) swap(name catalog.Ident, from, to string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pointers[name] != from {
		return errMoved
	}
	if w.pointers == nil {
		w.pointers = map[catalog.Ident]string{}
	}
	w.pointers[name] = to
	if w.OnSwap != nil {
		w.OnSwap(to)
	}
	return nil
}
