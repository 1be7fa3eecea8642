package ingest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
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

// eventSource tells where in a database's log a change is. Connectors write some of
// these as numbers and some as strings.
type eventSource struct {
	Connector string `json:"connector"`
	Table     string `json:"table"`
	Snapshot  scalar `json:"snapshot"`

	LSN      scalar `json:"lsn"`
	Sequence scalar `json:"sequence"`

	File scalar `json:"file"`
	Pos  scalar `json:"pos"`
	Row  scalar `json:"row"`

	CommitLSN scalar `json:"commit_lsn"`
	ChangeLSN scalar `json:"change_lsn"`
	SerialNo  scalar `json:"event_serial_no"`

	CommitSCN scalar `json:"commit_scn"`
	SCN       scalar `json:"scn"`
}

// scalar is a number or a string without escapes, and empty for null.
type scalar string

func (s *scalar) UnmarshalJSON(value []byte) error {
	if string(value) != "null" {
		*s = scalar(bytes.Trim(value, `"`))
	}
	return nil
}

// appendPosition appends bytes that sort as the changes of one row happened, or
// nothing if the event does not tell.
func (s *eventSource) appendPosition(dst []byte) ([]byte, error) {
	from := func(connectors ...string) bool {
		return s.Connector == "" || slices.Contains(connectors, s.Connector)
	}
	switch {
	case from("postgresql") && (s.LSN != "" || strings.ContainsAny(string(s.Sequence), digits)):
		// Transactions arrive in the order of their commits, and the sequence starts with
		// the last of those. It has none after a restart. The change's own place serves
		// then, since a row stays locked until the transaction that changed it commits.
		lastCommit, current, _ := strings.Cut(string(s.Sequence), ",")
		lsn := cmp.Or(s.LSN, digitsIn(current))
		return appendNumbers(dst, cmp.Or(digitsIn(lastCommit), lsn), lsn)
	case from("mysql", "mariadb") && s.File != "":
		return appendNumbers(dst, s.File[strings.LastIndexByte(string(s.File), '.')+1:], s.Pos, s.Row)
	case from("sqlserver", "db2") && s.CommitLSN != "":
		// These are hexadecimal, in groups of fixed width.
		return appendNumbers(append(dst, strings.ToLower(string(s.CommitLSN+" "+s.ChangeLSN+" "))...), s.SerialNo)
	case from("oracle") && s.SCN != "":
		return appendNumbers(dst, cmp.Or(s.CommitSCN, s.SCN), s.SCN)
	}
	return dst, nil
}

const digits = "0123456789"

func digitsIn(text string) scalar {
	return scalar(strings.TrimFunc(text, func(r rune) bool { return !strings.ContainsRune(digits, r) }))
}

func appendNumbers(dst []byte, numbers ...scalar) ([]byte, error) {
	for _, text := range numbers {
		n, err := strconv.ParseUint(string(cmp.Or(text, "0")), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("the source position has %.40q in place of a number", text)
		}
		dst = binary.BigEndian.AppendUint64(dst, n)
	}
	return dst, nil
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
