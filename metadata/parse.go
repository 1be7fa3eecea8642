package metadata

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// noSnapshot is how versions 1 and 2 spell the current snapshot of an empty table.
const noSnapshot = -1

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", MaxSize>>20)

// Parse reads a metadata file, gzipped or not. The Table keeps data, which must
// not change afterwards.
func Parse(data []byte) (*Table, error) {
	p := parser{t: &Table{}, pending: map[string]jsontext.Value{}, lists: map[string][]jsontext.Value{}}
	err := p.scan(data)
	if err == nil {
		err = p.build()
	}
	switch {
	case err == nil:
		return p.t, nil
	case errors.Is(err, ErrVersion), errors.Is(err, ErrInvalid):
		return nil, err
	}
	return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
}

// A parser splits the file into its top-level keys in one pass, then takes the
// keys that it knows. The rest are kept as they are.
type parser struct {
	t       *Table
	keys    []string
	pending map[string]jsontext.Value
	lists   map[string][]jsontext.Value
	err     error // the first failure of take
}

func unpack(data []byte) ([]byte, error) {
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		r, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		if data, err = io.ReadAll(io.LimitReader(r, MaxSize+1)); err != nil {
			return nil, err
		}
	}
	if len(data) > MaxSize {
		return nil, errTooLarge
	}
	return data, nil
}

func (p *parser) scan(data []byte) error {
	data, err := unpack(data)
	if err != nil {
		return err
	}
	s := newScanner(data)
	seen := map[string]bool{}
	err = s.object(func(name []byte) (err error) {
		key := string(name)
		if seen[key] {
			return fmt.Errorf("%q appears twice", key)
		}
		seen[key] = true
		switch key {
		case "snapshots":
			p.t.snapshots, err = scanSnapshots(s)
		case "snapshot-log", "metadata-log", "schemas", "partition-specs", "sort-orders":
			p.lists[key], err = s.elements()
		default:
			p.keys = append(p.keys, key)
			p.pending[key], err = s.value()
		}
		if err != nil {
			return fmt.Errorf("%q: %w", key, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if _, err := s.ReadToken(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("text follows the JSON, after byte %d", s.InputOffset())
	}
	return nil
}

// scanSnapshots notes the ID and the bytes of each snapshot, and decodes no more.
func scanSnapshots(s scanner) (all []*storedSnapshot, err error) {
	err = s.array(func() error {
		stored, hasID := &storedSnapshot{}, false
		start := s.InputOffset()
		err := s.object(func(key []byte) error {
			v, err := s.value()
			if err == nil && string(key) == "snapshot-id" {
				hasID = true
				stored.id, err = strconv.ParseInt(string(v), 10, 64)
			}
			return err
		})
		if err != nil {
			return err
		}
		if !hasID {
			return fmt.Errorf("number %d has no snapshot-id", len(all)+1)
		}
		stored.raw = bytes.TrimLeft(s.data[start:s.InputOffset()], ", \t\r\n")
		all = append(all, stored)
		return nil
	})
	return all, err
}

// take decodes a top-level key, and tells whether it had a value.
func take[T any](p *parser, key string, into *T, required bool) bool {
	raw := p.pending[key]
	delete(p.pending, key)
	if raw == nil || raw.Kind() == 'n' {
		if required {
			p.err = cmp.Or(p.err, fmt.Errorf("%q is missing", key))
		}
		return false
	}
	if err := unmarshal(raw, into); err != nil {
		p.err = cmp.Or(p.err, fmt.Errorf("%q: %w", key, err))
	}
	return true
}

func (p *parser) build() error {
	t := p.t
	if take(p, "format-version", &t.FormatVersion, true); p.err != nil {
		return p.err
	}
	if err := checkVersion(t.FormatVersion); err != nil {
		return err
	}
	t.Properties = map[string]string{}
	t.snapshotLog, t.metadataLog = p.lists["snapshot-log"], p.lists["metadata-log"]
	take(p, "table-uuid", &t.UUID, t.FormatVersion > 1)
	take(p, "location", &t.Location, true)
	take(p, "last-sequence-number", &t.LastSequenceNumber, t.FormatVersion > 1)
	take(p, "last-updated-ms", &t.LastUpdatedMs, true)
	take(p, "last-column-id", &t.LastColumnID, true)
	take(p, "properties", &t.Properties, false)
	// Before version 3 the key means nothing, and an upgrade must not find it there.
	var nextRowID int64
	if take(p, "next-row-id", &nextRowID, t.FormatVersion > 2) && t.FormatVersion > 2 {
		t.NextRowID = nextRowID
	}
	if p.err == nil && t.Location == "" {
		return errors.New(`"location" is empty`)
	}
	for _, step := range []func() error{p.buildLayout, t.indexParsed, p.buildRefs} {
		if err := step(); err != nil || p.err != nil {
			return cmp.Or(p.err, err)
		}
	}
	for _, key := range p.keys {
		if value, ok := p.pending[key]; ok {
			t.unknown = append(t.unknown, member{key, value})
		}
	}
	return nil
}

// buildLayout also reads early version 1 files, which have one "schema", the
// fields of one "partition-spec", and no sort orders.
func (p *parser) buildLayout() (err error) {
	list := func(key, currentKey string) versions {
		v := versions{all: p.lists[key]}
		take(p, currentKey, &v.currentID, v.all != nil)
		return v
	}
	schemas := list("schemas", "current-schema-id")
	specs := list("partition-specs", "default-spec-id")
	orders := list("sort-orders", "default-sort-order-id")

	var only jsontext.Value
	if take(p, "schema", &only, schemas.all == nil) && schemas.all == nil {
		schemas.all = []jsontext.Value{only}
		if schemas.currentID, err = decodeMember[int](only, "schema-id"); err != nil {
			return fmt.Errorf(`"schema": %w`, err)
		}
	}
	var fields jsontext.Value
	if take(p, "partition-spec", &fields, specs.all == nil) && specs.all == nil {
		specs = versions{all: []jsontext.Value{fmt.Appendf(nil, `{"spec-id":0,"fields":%s}`, fields)}}
	}
	if orders.all == nil {
		orders = versions{all: []jsontext.Value{jsontext.Value(`{"order-id":0,"fields":[]}`)}}
	}
	if p.t.layout, err = newLayout(schemas, specs, orders); err != nil {
		return err
	}

	if take(p, "last-partition-id", &p.t.LastPartitionID, false) {
		return nil
	}
	for _, id := range p.t.layout.specs.ids {
		spec, err := p.t.SpecByID(id)
		if err != nil {
			return err
		}
		p.t.LastPartitionID = max(p.t.LastPartitionID, spec.LastAssignedFieldID())
	}
	return nil
}

func (p *parser) buildRefs() error {
	t := p.t
	var stored map[string]storedRef
	take(p, "refs", &stored, false)
	t.Refs, t.refUnknown = map[string]Ref{}, map[string]jsontext.Value{}
	for name, ref := range stored {
		t.Refs[name], t.refUnknown[name] = ref.Ref, ref.Unknown
	}

	current := int64(noSnapshot)
	stated := take(p, "current-snapshot-id", &current, false)
	main, hasMain := t.Refs[Main]
	switch {
	case hasMain && stated && main.SnapshotID != current:
		return fmt.Errorf("current-snapshot-id is %d, but main is at snapshot %d", current, main.SnapshotID)
	case !hasMain && current != noSnapshot:
		t.Refs[Main] = Ref{SnapshotID: current, Type: Branch}
	}
	for name, ref := range t.Refs {
		if err := t.checkRef(name, ref); err != nil {
			return err
		}
	}
	return nil
}
