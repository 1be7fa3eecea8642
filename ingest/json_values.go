package ingest

import (
	"fmt"

	"github.com/lakekit/lakekit/schema"
)

// appendJSON adds the next value of r. A string column takes any value, as it is
// written.
func (b *builder) appendJSON(r *jsonReader) error {
	next := r.PeekKind()
	switch {
	case next == 'n':
		if _, err := r.ReadToken(); err != nil {
			return err
		}
		return b.appendNull()
	case next == '{' && b.kind == schema.KindStruct:
		return b.appendStruct(r)
	case next == '{' && b.kind == schema.KindMap:
		return b.appendMap(r)
	case next == '[' && b.kind == schema.KindList:
		defer b.endList()
		return r.each(func() error { return b.children[0].appendJSON(r) })
	}
	text, err := r.text()
	if err != nil {
		return err
	}
	if b.decode != nil {
		decoded, err := b.decode(view(text), next == '"')
		if err != nil {
			return fmt.Errorf("%.60q: %w", text, err)
		}
		return b.appendText(decoded)
	}
	// The number 12 would pass for hexadecimal.
	if isBytes := b.kind == schema.KindBinary || b.kind == schema.KindFixed; b.leaf == nil || isBytes && next != '"' {
		return fmt.Errorf("%.60q does not fit %s", text, schema.FormatType(b.field.Type))
	}
	return b.appendText(view(text))
}

func (b *builder) appendStruct(r *jsonReader) error {
	position := 0
	err := r.each(func() error {
		name, err := r.text()
		if err != nil {
			return err
		}
		// Members mostly come in the table's order, which saves looking them up.
		child := b.children[position%len(b.children)]
		if position++; child.field.Name != string(name) {
			if child, err = b.member(name); err != nil {
				return err
			}
		}
		if child.length > b.length {
			err = errTwice
		} else {
			err = child.appendJSON(r)
		}
		if err != nil {
			return inColumn(child.field.Name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return b.endStruct()
}

func (b *builder) appendMap(r *jsonReader) error {
	keys, values := b.children[0], b.children[1]
	clear(b.positions)
	defer b.endList()
	return r.each(func() error {
		key, err := r.text()
		if err != nil {
			return err
		}
		identity := key
		if keys.leaf == nil {
			err = keys.appendJSONText(view(key))
		} else {
			err = keys.appendText(view(key))
			identity = keys.value
		}
		if err != nil {
			return err
		}
		if _, repeated := b.positions[string(identity)]; repeated {
			return fmt.Errorf("key %.60q appears twice in one map", key)
		}
		b.positions[string(identity)] = keys.length
		return values.appendJSON(r)
	})
}

// appendJSONText adds a nested value from a CSV field or a map's key.
func (b *builder) appendJSONText(text string) error {
	if b.json == nil {
		b.json = &jsonReader{}
	}
	b.value = append(b.value[:0], text...)
	b.json.reset(b.value)
	if err := b.appendJSON(b.json); err != nil {
		return err
	}
	return b.json.end()
}
