package metadata

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// FileSuffix returns how the name of the file that [Table.Encode] fills must
// end. Other engines tell by the name whether it is gzipped.
func (t *Table) FileSuffix() string {
	if t.gzipped() {
		return ".gz.metadata.json"
	}
	return ".metadata.json"
}

func (t *Table) gzipped() bool {
	return strings.EqualFold(t.Properties["write.metadata.compression-codec"], "gzip")
}

// Size estimates the length of the Table's JSON.
func (t *Table) Size() int {
	size := 1024 + 256*len(t.Refs)
	l := t.layout
	for _, list := range [][]jsontext.Value{t.snapshotLog, t.metadataLog, l.schemas.all, l.specs.all, l.orders.all} {
		for _, raw := range list {
			size += len(raw) + 1
		}
	}
	for _, s := range t.snapshots {
		size += len(s.raw) + 1
	}
	for key, value := range t.Properties {
		size += len(key) + len(value) + 8
	}
	for _, m := range t.unknown {
		size += len(m.key) + len(m.value) + 4
	}
	return size
}

// Encode returns the contents of the Table's file: its JSON, gzipped if the
// property write.metadata.compression-codec says so. It refuses a table that has
// outgrown what [Parse] reads. It reuses the memory of buf, which may be nil.
func (t *Table) Encode(buf []byte) ([]byte, error) {
	data, err := t.JSON(buf)
	if err != nil {
		return nil, fmt.Errorf("encode table metadata: %w", err)
	}
	if !t.gzipped() {
		return data, nil
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(data)
	err = errors.Join(err, w.Close())
	return packed.Bytes(), err
}

// JSON is [Table.Encode] without gzip.
func (t *Table) JSON(buf []byte) ([]byte, error) {
	e := &encoder{out: append(slices.Grow(buf[:0], t.Size()), '{')}
	l := t.layout
	put(e, "format-version", t.FormatVersion)
	if t.UUID != "" || t.FormatVersion > 1 {
		put(e, "table-uuid", t.UUID)
	}
	put(e, "location", t.Location)
	put(e, "last-updated-ms", t.LastUpdatedMs)
	put(e, "last-column-id", t.LastColumnID)
	if t.FormatVersion > 1 {
		put(e, "last-sequence-number", t.LastSequenceNumber)
	} else {
		fields, err := decodeMember[jsontext.Value](l.specs.currentRaw, "fields")
		e.check("partition-spec", err)
		e.raw("schema", l.schemas.currentRaw)
		e.raw("partition-spec", fields)
	}
	put(e, "current-schema-id", l.schemas.currentID)
	e.list("schemas", l.schemas.all)
	put(e, "default-spec-id", l.specs.currentID)
	e.list("partition-specs", l.specs.all)
	put(e, "last-partition-id", t.LastPartitionID)
	put(e, "default-sort-order-id", l.orders.currentID)
	e.list("sort-orders", l.orders.all)
	put(e, "properties", t.Properties)

	current := int64(noSnapshot)
	refs := make(map[string]storedRef, len(t.Refs))
	for name, ref := range t.Refs {
		refs[name] = storedRef{ref, t.refUnknown[name]}
		if name == Main {
			current = ref.SnapshotID
		}
	}
	if t.FormatVersion > 2 {
		put(e, "next-row-id", t.NextRowID)
	}
	if t.FormatVersion < 3 || current != noSnapshot {
		put(e, "current-snapshot-id", current)
	}
	put(e, "refs", refs)
	e.array("snapshots", len(t.snapshots), func(i int) []byte { return t.snapshots[i].raw })
	e.list("snapshot-log", t.snapshotLog)
	e.list("metadata-log", t.metadataLog)
	for _, m := range t.unknown {
		e.raw(m.key, m.value)
	}
	if len(e.out) >= MaxSize {
		return nil, fmt.Errorf("%w; expire snapshots", errTooLarge)
	}
	return append(e.out, '}'), e.err
}

// An encoder writes the members of one object. Unlike the JSON library's, it
// does not check again the values that were checked when they were read.
type encoder struct {
	out []byte
	err error
}

func (e *encoder) check(key string, err error) {
	if err != nil {
		e.err = cmp.Or(e.err, fmt.Errorf("%q: %w", key, err))
	}
}

func (e *encoder) raw(key string, value []byte) {
	if len(e.out) > 1 {
		e.out = append(e.out, ',')
	}
	var err error
	e.out, err = jsontext.AppendQuote(e.out, key)
	e.check(key, err)
	e.out = append(append(e.out, ':'), value...)
}

func put[T any](e *encoder, key string, value T) {
	raw, err := marshal(value)
	e.check(key, err)
	e.raw(key, raw)
}

func (e *encoder) list(key string, values []jsontext.Value) {
	e.array(key, len(values), func(i int) []byte { return values[i] })
}

func (e *encoder) array(key string, n int, element func(i int) []byte) {
	if n > maxEntries {
		e.check(key, errTooManyEntries)
	}
	e.raw(key, []byte{'['})
	for i := range n {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		e.out = append(e.out, element(i)...)
	}
	e.out = append(e.out, ']')
}
