package ingest

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonReader reads JSON without allocating for each value.
type jsonReader struct {
	jsontext.Decoder
	input    bytes.Buffer
	unquoted []byte
}

func newJSONReader(text []byte) *jsonReader {
	r := &jsonReader{}
	r.reset(text)
	return r
}

func (r *jsonReader) reset(text []byte) {
	// Builders find repeated names themselves, and more cheaply.
	r.input = *bytes.NewBuffer(text)
	r.Reset(&r.input, jsontext.AllowDuplicateNames(true))
}

// skipToken passes a token that is known to be there.
func (r *jsonReader) skipToken() { _, _ = r.ReadToken() }

// text reads a string's contents, or any other value as it is written. The bytes
// last until the next read.
func (r *jsonReader) text() ([]byte, error) {
	value, err := r.ReadValue()
	switch {
	case err != nil || value[0] != '"':
		return value, err
	case bytes.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1], nil
	}
	r.unquoted, err = jsontext.AppendUnquote(r.unquoted[:0], value)
	return r.unquoted, err
}

// each passes the opening of an object or array, has read take every member or
// element, and passes the closing.
func (r *jsonReader) each(read func() error) error {
	r.skipToken()
	for next := r.PeekKind(); next != '}' && next != ']'; next = r.PeekKind() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := r.ReadToken()
	return err
}

// end reports anything that follows a complete value.
func (r *jsonReader) end() error {
	if _, err := r.ReadToken(); !errors.Is(err, io.EOF) {
		return errMoreText
	}
	return nil
}
