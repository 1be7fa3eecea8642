package metadata

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
)

// DecodeUpdate reads one update of a REST commit to a table. The IDs in it are
// resolved when it is applied, so it can be applied again to a later version. It fails
// with [ErrBadUpdate].
func DecodeUpdate(raw jsontext.Value) (Update, error) {
	return decodeAction(raw, (*message).tableUpdate)
}

func decodeAction[U any](raw jsontext.Value, read func(m *message, action string) U) (none U, _ error) {
	m := newMessage(raw)
	action := field[string](m, "action")
	if m.err != nil {
		return none, refuse(fmt.Errorf("read an update: %w", m.err))
	}
	if u := read(m, action); m.err == nil {
		return u, nil
	}
	return none, refuse(fmt.Errorf("update %.60q: %w", action, m.err))
}

func (m *message) tableUpdate(action string) Update {
	switch action {
	case "add-schema": // its last-column-id is deprecated, and follows from the schema
		return offerSchema{parseField(m, "schema", readSchema)}
	case "add-spec":
		return offerSpec{parseField(m, "spec", decodeSpec)}
	case "add-sort-order":
		return offerOrder{parseField(m, "sort-order", readOrder)}
	case "set-current-schema":
		return chooseSchema(field[int](m, "schema-id"))
	case "set-default-spec":
		return chooseSpec(field[int](m, "spec-id"))
	case "set-default-sort-order":
		return chooseOrder(field[int](m, "sort-order-id"))
	case "remove-schemas":
		return removeSchemas(field[[]int](m, "schema-ids"))
	case "remove-partition-specs":
		return removeSpecs(field[[]int](m, "spec-ids"))
	case "add-snapshot":
		return parseField(m, "snapshot", readSnapshot)
	case "remove-snapshots":
		return RemoveSnapshots{field[[]int64](m, "snapshot-ids")}
	case "set-snapshot-ref":
		return m.ref()
	case "remove-snapshot-ref":
		return RemoveSnapshotRef{field[string](m, "ref-name")}
	case "set-statistics":
		return parseField(m, "statistics", readStatistics)
	case "set-partition-statistics":
		return parseField(m, "partition-statistics", readPartitionStatistics)
	case "remove-statistics":
		return removeStatistics{tableStatistics, field[int64](m, "snapshot-id")}
	case "remove-partition-statistics":
		return removeStatistics{partitionStatistics, field[int64](m, "snapshot-id")}
	case "add-encryption-key":
		return parseField(m, "encryption-key", readEncryptionKey)
	case "remove-encryption-key":
		return removeEncryptionKey(field[string](m, "key-id"))
	}
	return m.sharedUpdate(action, "tables")
}

// A sharedUpdate applies to tables and to views.
type sharedUpdate interface {
	Update
	ViewUpdate
}

func (m *message) sharedUpdate(action, kind string) sharedUpdate {
	switch action {
	case "assign-uuid":
		id := field[string](m, "uuid")
		if len(id) != len(uuid.Nil.String()) || uuid.Validate(id) != nil {
			m.fail(fmt.Errorf("%.60q is not a UUID", id))
		}
		return AssignUUID{id}
	case "upgrade-format-version":
		return UpgradeFormatVersion{field[int](m, "format-version")}
	case "set-location":
		return setLocation(field[string](m, "location"))
	case "set-properties":
		return SetProperties{parseField(m, m.spelling("updates", "updated"), readProperties)}
	case "remove-properties":
		return RemoveProperties{field[[]string](m, m.spelling("removals", "removed"))}
	}
	m.fail(fmt.Errorf("there is no such action for %s", kind))
	return nil
}

// A message is a JSON object from a client. It keeps the first failure to read a member.
type message struct {
	members map[string]jsontext.Value
	err     error
}

func newMessage(raw jsontext.Value) *message {
	m := &message{}
	if m.err = checkJavaLimits(raw); m.err == nil {
		m.err = unmarshal(raw, &m.members)
	}
	return m
}

func (m *message) fail(err error) { m.err = cmp.Or(m.err, err) }

// has takes a null for a missing member, since clients send both.
func (m *message) has(key string) bool { return m.members[key] != nil && m.members[key].Kind() != 'n' }

// spelling returns the key that early Java clients sent, if only that one is there.
func (m *message) spelling(key, early string) string {
	if !m.has(key) && m.has(early) {
		return early
	}
	return key
}

// parseField reads a member that must be there.
func parseField[T any](m *message, key string, parse func(jsontext.Value) (T, error)) (value T) {
	if !m.has(key) {
		m.fail(fmt.Errorf("%q is missing", key))
		return value
	}
	value, err := parse(m.members[key])
	if err != nil {
		m.fail(fmt.Errorf("%q: %w", key, err))
	}
	return value
}

func parseOptional[T any](m *message, key string, parse func(jsontext.Value) (T, error)) (value T) {
	if m.has(key) {
		return parseField(m, key, parse)
	}
	return value
}

func field[T any](m *message, key string) T { return parseField(m, key, decode[T]) }

// decodeWith decodes an object that must have some members.
func decodeWith[T any](raw jsontext.Value, required ...string) (value T, err error) {
	missing := slices.Clone(required)
	s := newScanner(raw)
	err = s.object(func(key []byte) error {
		v, err := s.value()
		if v.Kind() != 'n' {
			missing = slices.DeleteFunc(missing, func(k string) bool { return k == string(key) })
		}
		return err
	})
	if err == nil && len(missing) > 0 {
		err = fmt.Errorf("%q is missing", missing[0])
	}
	if err != nil {
		return value, err
	}
	return decode[T](raw)
}

// What Java's JSON parser reads. Its limit on depth is 1,000, for the whole file.
const (
	maxKeyLength    = 50_000
	maxNumberLength = 1_000
	maxNesting      = 500
)

// checkJavaLimits refuses JSON that, stored in a metadata file, would make Java refuse the file.
func checkJavaLimits(raw jsontext.Value) error {
	if len(raw) > maxValueSize {
		return errValueTooLarge
	}
	s := newScanner(raw)
	for {
		start := s.InputOffset()
		token, err := s.ReadToken()
		if err != nil {
			return fmt.Errorf("it is not JSON: %w", err)
		}
		length := len(bytes.TrimLeft(raw[start:s.InputOffset()], ",: \t\r\n"))
		switch inside, position := s.StackIndex(s.StackDepth()); {
		case s.StackDepth() > maxNesting:
			return fmt.Errorf("it nests deeper than the limit of %d levels", maxNesting)
		case token.Kind() == '0' && length > maxNumberLength:
			return fmt.Errorf("a number is longer than the limit of %d digits", maxNumberLength)
		case token.Kind() == '"' && inside == '{' && position%2 == 1 && length > maxKeyLength:
			return fmt.Errorf("a key is longer than the limit of %d bytes", maxKeyLength)
		case s.StackDepth() == 0:
			return nil
		}
	}
}

func readProperties(raw jsontext.Value) (map[string]string, error) {
	sent, err := decode[map[string]*string](raw)
	properties := make(map[string]string, len(sent))
	for key, value := range sent {
		if value == nil {
			return nil, fmt.Errorf("property %.200q is null", key)
		}
		properties[key] = *value
	}
	return properties, err
}

type setLocation string

func (u setLocation) apply(d *draft) error { return u.set(&d.Location) }

func (u setLocation) set(location *string) error {
	if *location = strings.TrimRight(string(u), "/"); *location == "" {
		return errors.New("the location is empty")
	}
	return nil
}
