package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An event is one message's value.
type event struct {
	Op                    string
	Schema, Before, After jsontext.Value
	Source                eventSource
}

// read takes an event that is bare, or in a payload with or without a schema. A
// tombstone, which only repeats the delete before it, has no row.
func (e *event) read(r *jsonReader) (hasRow bool, err error) {
	*e = event{Schema: e.Schema[:0], Before: e.Before[:0], After: e.After[:0]}
	tombstone := false
	var member func() error
	member = func() error {
		name, err := r.text()
		if err != nil {
			return err
		}
		switch string(name) {
		case "op":
			op, err := r.text()
			e.Op = string(op)
			return err
		case "schema":
			return keepValue(r, &e.Schema)
		case "before":
			return keepValue(r, &e.Before)
		case "after":
			return keepValue(r, &e.After)
		case "source":
			if r.PeekKind() == '{' {
				return json.UnmarshalDecode(&r.Decoder, &e.Source)
			}
		case "payload":
			if r.PeekKind() == '{' {
				return r.each(member)
			}
			tombstone = r.PeekKind() == 'n'
		}
		return r.SkipValue()
	}
	if err := r.each(member); err != nil || tombstone && e.Op == "" {
		return false, err
	}
	return e.Op != "m", e.check() // m is a message in PostgreSQL's log
}

func keepValue(r *jsonReader, kept *jsontext.Value) error {
	value, err := r.ReadValue()
	*kept = append((*kept)[:0], value...)
	return err
}

func (e *event) check() error {
	image, name := e.After, "after"
	switch e.Op {
	case "c", "r", "u":
	case "d":
		image, name = e.Before, "before"
	case "m":
		return nil
	case "t":
		return errors.New(`the event truncates the table (op "t"), which an upsert never does; ` +
			"delete all rows yourself, then apply the events that follow it")
	case "":
		return errors.New(`it has no "op", so it is no change event; give the messages' values alone, not unwrapped and without their keys`)
	default:
		return fmt.Errorf("op %.20q is none of c, r, u and d", e.Op)
	}
	if image.Kind() != '{' {
		return fmt.Errorf("an event with op %q needs a row in %q", e.Op, name)
	}
	return nil
}

// phase sorts before an event's position. A snapshot's reads come first, since their
// position may be later than that of a change which was not yet committed when they
// were made. An incremental snapshot's are part of the stream.
func (e *event) phase() byte {
	if e.Op == "r" && !strings.EqualFold(string(e.Source.Snapshot), "incremental") {
		return 0
	}
	return 1
}

// origin is what all the events of an input must agree on.
type origin struct {
	mu                       sync.Mutex
	table                    string
	positioned, unpositioned bool
}

func (o *origin) check(table string, isChange, hasPosition bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.table = cmp.Or(o.table, table)
	o.positioned = o.positioned || hasPosition
	o.unpositioned = o.unpositioned || isChange && !hasPosition
	switch {
	case table != "" && table != o.table:
		return fmt.Errorf("the events are from more than one table, %.60q and %.60q; give those of one", o.table, table)
	case o.positioned && o.unpositioned:
		return errors.New("some events have a source position and some have none, so their order is unknown")
	}
	return nil
}
