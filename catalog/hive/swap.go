package hive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
)

const lockEnabled = "engine.hive.lock-enabled"

// Get returns a table's pointer.
func (m *metastore) Get(ctx context.Context, name catalog.Ident) (string, error) {
	t, err := m.icebergTable(ctx, name)
	return t.pointer(), err
}

// Swap sets a table's pointer if it is at from, and with it all that the metastore repeats of the table.
func (m *metastore) Swap(ctx context.Context, name catalog.Ident, from, to string) (bool, error) {
	s := swap{metastore: m, name: name, from: from, to: to}
	err := s.run(ctx)
	switch {
	case err == nil:
		return true, nil
	case errors.Is(err, errOvertaken):
		return false, nil
	case s.inDoubt:
		return false, err
	}
	return false, fmt.Errorf("%w: %w", catalog.ErrNotApplied, err)
}

var errOvertaken = errors.New("another commit came first")

type swap struct {
	*metastore
	name       catalog.Ident
	from, to   string
	base, next *metadata.Table
	inDoubt    bool // whether the write may have taken effect despite an error
}

func (s *swap) run(ctx context.Context) error {
	if err := checkNames(s.name.Namespace, s.name.Table); err != nil {
		return err
	}
	next, err := catalog.ReadEntry(ctx, s.config.Files, s.to)
	if err != nil {
		return err
	}
	base := next
	if s.from != "" {
		base, err = catalog.ReadEntry(ctx, s.config.Files, s.from)
	}
	if errors.Is(err, fs.ErrNotExist) { // later commits may have deleted it
		if _, err := s.current(ctx); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	s.base, s.next = base.Metadata, next.Metadata
	// The version being replaced decides, so that all who start from it agree.
	if !s.enabled(s.base.Properties, lockEnabled, true) {
		return s.write(ctx, nil)
	}
	return s.withLock(ctx, s.name, func(l *lock) error { return s.write(ctx, l) })
}

// current returns the table to write to, provided that it is where the swap starts.
func (s *swap) current(ctx context.Context) (table, error) {
	t, err := s.table(ctx, s.name)
	switch absent := errors.Is(err, catalog.ErrNoTable); {
	case absent && s.from == "":
		return newTable(s.name, s.user, s.next), nil
	case err != nil && !absent:
		return nil, err
	case absent || s.from == "" || !t.is(icebergTable) || t.pointer() != s.from:
		return nil, errOvertaken
	}
	return t, nil
}

func (s *swap) write(ctx context.Context, l *lock) error {
	t, err := s.current(ctx)
	if err != nil {
		return err
	}
	if err := s.describe(t); err != nil {
		return err
	}
	if err := l.heartbeat(ctx); err != nil {
		return err
	}
	if s.from == "" {
		if _, err = s.call(ctx, "create_table", record{1: record(t).value()}); threw(err, 1) { // AlreadyExistsException
			err = errOvertaken
		}
	} else {
		err = s.alter(ctx, s.name, t, s.from)
	}
	if _, refused := errors.AsType[*refusal](err); refused || errors.Is(err, errOvertaken) {
		return s.confirm(ctx, err)
	}
	s.inDoubt = errors.Is(err, errLost)
	return err
}

// confirm checks a refusal. A metastore can throw after it has committed, as when
// a listener fails, or when it retries a call and meets its own first try.
func (s *swap) confirm(ctx context.Context, refused error) error {
	switch location, err := s.Get(ctx, s.name); {
	case location == s.to:
		return nil
	case err == nil && location == s.from, s.from == "" && errors.Is(err, catalog.ErrNoTable):
	default:
		s.inDoubt = true // only the table's history can tell
	}
	return refused
}

// alter writes a table back, if its pointer is still at expected. Metastores before
// 2.3.10 and 4.0 ignore the condition. Under the lock it is sent all the same, to
// stop a request that arrives after its sender gave up and released the lock.
func (m *metastore) alter(ctx context.Context, name catalog.Ident, t table, expected string) error {
	environment := record{1: textMap(map[string]string{
		keepStatistics:             "true",
		"expected_parameter_key":   metadataLocation,
		"expected_parameter_value": expected,
	})}
	_, err := m.call(ctx, "alter_table_with_environment_context",
		record{1: text(name.Namespace), 2: text(name.Table), 3: record(t).value(), 4: environment.value()})
	return err
}
