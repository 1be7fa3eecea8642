package table

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Writers returns what [Table.Writer] does for every writer that has committed a
// batch, in order of name. If it cannot tell where some stand, it returns the
// others along with the error.
func (t *Table) Writers(ctx context.Context, opts ...WriteOption) ([]WriterRecord, error) {
	entry, err := t.Entry(ctx)
	if err != nil {
		return nil, err
	}
	meta := entry.Metadata
	w, err := t.writeSettings(meta, opts)
	if err != nil {
		return nil, t.named(err)
	}
	// Every branch's names count: another engine may have moved this one to their rows.
	names := map[string]bool{}
	for key := range meta.Properties {
		if _, name, ok := strings.Cut(key, "/"); ok && IsWriterProperty(key) {
			names[name] = true
		}
	}
	var records []WriterRecord
	found := lastRecords(meta, w.branch, slices.Collect(maps.Keys(names))...)
	for _, name := range slices.Sorted(maps.Keys(found)) {
		last := found[name]
		if err = errors.Join(err, last.err); last.record != nil {
			records = append(records, last.record.public(name))
		}
	}
	return records, t.named(err)
}

// IsWriterProperty reports whether a table property holds a writer's record. Its
// value is out of date after a rollback, so ask [Table.Writers] instead.
func IsWriterProperty(key string) bool { return strings.HasPrefix(key, writerPrefix) }
