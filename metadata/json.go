package metadata

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MaxSize is the most bytes that a metadata file may have, packed or unpacked.
	MaxSize = 256 << 20
	// maxValueSize and maxEntries bound what is decoded, which can take many
	// times the memory of its JSON.
	maxValueSize = 16 << 20
	maxEntries   = 1 << 20
)

var (
	errValueTooLarge  = fmt.Errorf("its JSON is larger than the limit of %d MiB", maxValueSize>>20)
	errTooManyEntries = fmt.Errorf("it has more than the limit of %d entries", maxEntries)
)

// A member is a key of a JSON object with its value.
type member struct {
	key   string
	value jsontext.Value
}

// A scanner walks JSON, checks its syntax, and hands out slices of its input.
type scanner struct {
	*jsontext.Decoder
	data []byte
}

func newScanner(data []byte) scanner {
	// The decoder reads a bytes.Buffer in place. Repeated keys are found where
	// a value is decoded: looking for them in all of history is slow.
	return scanner{jsontext.NewDecoder(bytes.NewBuffer(data),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)), data}
}

// value reads the next value whole.
func (s scanner) value() (jsontext.Value, error) {
	v, err := s.ReadValue()
	end := int(s.InputOffset())
	return s.data[end-len(v) : end : end], err
}

// object calls visit with each key of the next value. It must read the key's value.
func (s scanner) object(visit func(key []byte) error) error {
	return s.each('{', '}', "an object", func() error {
		quoted, err := s.value()
		if err != nil {
			return err
		}
		if bytes.IndexByte(quoted, '\\') < 0 {
			return visit(quoted[1 : len(quoted)-1])
		}
		key, err := jsontext.AppendUnquote(nil, quoted)
		if err != nil {
			return err
		}
		return visit(key)
	})
}

// array calls visit for each element of the next value, which may be null. It
// must read the element.
func (s scanner) array(visit func() error) error {
	if s.PeekKind() == 'n' {
		return s.SkipValue()
	}
	return s.each('[', ']', "an array", visit)
}

func (s scanner) each(open, end jsontext.Kind, what string, visit func() error) error {
	first, err := s.ReadToken()
	if errors.Is(err, io.EOF) {
		return errors.New("it is empty")
	} else if err != nil {
		return err
	}
	if first.Kind() != open {
		return fmt.Errorf("expected %s at byte %d", what, s.InputOffset())
	}
	for n := 0; s.PeekKind() != end; n++ {
		if n == maxEntries {
			return errTooManyEntries
		}
		if err := visit(); err != nil {
			return err
		}
	}
	_, err = s.ReadToken()
	return err
}

// elements reads the next value, an array, as the JSON of each element.
func (s scanner) elements() (all []jsontext.Value, err error) {
	err = s.array(func() error {
		v, err := s.value()
		all = append(all, v)
		return err
	})
	return all, err
}

// nestsDeeper tells whether valid JSON has more than limit levels.
func nestsDeeper(raw jsontext.Value, limit int) bool {
	s := newScanner(raw)
	for s.StackDepth() <= limit {
		if _, err := s.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

func unmarshal[T any](raw jsontext.Value, into *T) error {
	if len(raw) > maxValueSize {
		return errValueTooLarge
	}
	// Java can write half of a surrogate pair, which must not lock a table.
	return json.Unmarshal(raw, into, jsontext.AllowInvalidUTF8(true))
}

func decode[T any](raw jsontext.Value) (value T, err error) {
	err = unmarshal(raw, &value)
	return value, err
}

func decodeNew[T any](raw jsontext.Value) (*T, error) {
	value := new(T)
	return value, unmarshal(raw, value)
}

// decodeMember decodes one key of an object, and gives zero if it is missing.
func decodeMember[T any](object jsontext.Value, key string) (value T, err error) {
	s := newScanner(object)
	err = s.object(func(k []byte) error {
		v, err := s.value()
		if err != nil || string(k) != key {
			return err
		}
		return unmarshal(v, &value)
	})
	return value, err
}

// marshal encodes nothing that unmarshal would refuse.
func marshal[T any](value T) (jsontext.Value, error) {
	raw, err := json.Marshal(value, json.Deterministic(true))
	if len(raw) > maxValueSize {
		return nil, errValueTooLarge
	}
	return raw, err
}
