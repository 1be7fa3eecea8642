package ingest

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
)

const defaultPlaceholder = "__debezium_unavailable_value"

// A placeholder is each JSON value that stands for one which the database did not
// log, such as a long text that an update left alone.
type placeholder []string

func newPlaceholder(text string) (p placeholder) {
	numbers := make([]int8, len(text))
	for i := range numbers {
		numbers[i] = int8(text[i])
	}
	hstore := toJSON(map[string]string{text: text})
	p = append(p, toJSON(numbers), hstore, toJSON(hstore), toJSON([]string{javaNameUUID(text)}))
	for _, form := range []string{
		text, base64.StdEncoding.EncodeToString([]byte(text)), base64.URLEncoding.EncodeToString([]byte(text)), hex.EncodeToString([]byte(text)),
	} {
		p = append(p, toJSON(form), toJSON([]string{form}))
	}
	return p
}

func toJSON[T any](v T) string {
	text, _ := json.Marshal(v, jsontext.AllowInvalidUTF8(true)) // strings and numbers cannot fail
	return string(text)
}

// javaNameUUID is a version 3 UUID without a namespace.
func javaNameUUID(name string) string {
	id := uuid.UUID(md5.Sum([]byte(name)))
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	return id.String()
}

func (p placeholder) matches(value jsontext.Value) bool {
	if kind := value.Kind(); kind == '[' || kind == '{' {
		value = value.Clone()
		_ = value.Compact() // it has been parsed
	}
	return slices.Contains(p, view(value))
}
