package ingest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/internal/merge"
	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/schema"
)

// ErrChangeEvents refuses [Debezium] input for anything but an upsert.
var ErrChangeEvents = errors.New("change events update and delete rows by key, which only an upsert does")

var errLostValue = errors.New("its value is unavailable and the row's key is new, so there is none to keep; " +
	"have the connector send it, by REPLICA IDENTITY FULL or its reselect post-processor")

// debeziumFile is the values of a topic's messages, as Kafka Connect's JSON
// converter writes them.
type debeziumFile struct {
	jsonFile
	options Options
	origin  *origin
}

func (f *debeziumFile) identify(w io.Writer) error {
	return writeIdentity(w, fmt.Sprintf("debezium %q %q", f.options.Assume, f.options.Unavailable), f.text)
}

func (f *debeziumFile) rows(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
	assume, err := f.options.Assume.bind(s)
	if err == nil {
		err = checkSteering(s, merge.ChangeColumn, merge.OrderColumn)
	}
	if !merge.IsOffered(s) {
		err = ErrChangeEvents
	}
	if err != nil {
		return func(yield func(arrow.RecordBatch, error) bool) { yield(nil, err) }
	}
	unavailable := newPlaceholder(cmp.Or(f.options.Unavailable, defaultPlaceholder))
	return parallel.Map(ctx, f.chunks(chunkRows(s)), func(c jsonChunk) (arrow.RecordBatch, error) {
		b := &changeBuilder{row: newRowBuilder(s, zone, 0), assume: assume, unavailable: unavailable, origin: f.origin}
		if err := c.eachObject(b.addEvent); err != nil {
			return nil, err
		}
		return b.row.batch()
	})
}

// changeBuilder makes a chunk's events into the rows of an upsert.
type changeBuilder struct {
	row         *builder
	assume      boundAssumptions
	unavailable placeholder
	origin      *origin

	event  event
	values jsonReader
	order  []byte
	// The columns decode as boundTo says, which is an event's schema as it is written.
	bound    bool
	boundTo  jsontext.Value
	defaults map[*builder]string
}

// A given is a column's value in one of an event's two images of its row.
type given struct {
	column *builder
	value  jsontext.Value
}

func (b *changeBuilder) addEvent(r *jsonReader) (err error) {
	e := &b.event
	if hasRow, err := e.read(r); err != nil || !hasRow {
		return err
	}
	if b.order, err = e.Source.appendPosition(append(b.order[:0], e.phase())); err != nil {
		return err
	}
	// Reads may have no position, and then rightly come first.
	if err := b.origin.check(e.Source.Table, e.Op != "r", len(b.order) > 1); err != nil {
		return err
	}
	if err := b.bind(e.Schema); err != nil {
		return err
	}
	before, err := b.image(e.Before)
	if err != nil {
		return err
	}
	if e.Op == "d" {
		return b.addDelete(before)
	}
	after, err := b.image(e.After)
	if err != nil {
		return err
	}
	moved := e.Op == "u" && b.keyChanged(before, after)
	if after, err = b.available(before, after, moved || e.Op == "c" && e.Source.Connector == "postgresql"); err != nil {
		return err
	}
	if moved {
		if err := b.addDelete(before); err != nil {
			return err
		}
	}
	return b.addRow("insert", after)
}

// bind has the columns decode as an event's schema says.
func (b *changeBuilder) bind(written jsontext.Value) error {
	if b.bound && bytes.Equal(written, b.boundTo) {
		return nil
	}
	row, err := rowSchema(written)
	if err != nil {
		return err
	}
	b.bound, b.boundTo, b.defaults = true, written.Clone(), map[*builder]string{}
	b.row.bindEncodings(row, b.assume, 0)
	if row != nil {
		for _, f := range row.Fields {
			if column, err := b.row.member([]byte(f.Field)); err == nil {
				b.defaults[column] = string(f.Default)
			}
		}
	}
	return nil
}

// image splits a row into its values, which share its bytes.
func (b *changeBuilder) image(row jsontext.Value) (values []given, err error) {
	if row.Kind() != '{' {
		return nil, nil
	}
	r := &b.values
	r.reset(row)
	values = make([]given, 0, len(b.row.children))
	err = r.each(func() error {
		name, err := r.text()
		if err != nil {
			return err
		}
		column, err := b.row.member(name)
		if err != nil {
			return err
		}
		value, err := r.ReadValue()
		end := int(r.InputOffset())
		values = append(values, given{column, row[end-len(value) : end]})
		return err
	})
	return values, err
}

func (b *changeBuilder) isKey(g given) bool {
	return slices.Contains(b.row.table.IdentifierFieldIDs, g.column.field.ID)
}

// valueIn returns a column's value in an image, or nil if that does not tell it.
func (b *changeBuilder) valueIn(image []given, column *builder) jsontext.Value {
	i := slices.IndexFunc(image, func(g given) bool { return g.column == column })
	if i < 0 || image[i].value.Kind() == 'n' || b.unavailable.matches(image[i].value) {
		return nil
	}
	return image[i].value
}

func (b *changeBuilder) keyChanged(before, after []given) bool {
	return slices.ContainsFunc(after, func(g given) bool {
		if !b.isKey(g) {
			return false
		}
		old := b.valueIn(before, g.column)
		return old != nil && !bytes.Equal(old, g.value)
	})
}

// available leaves out the values that the database did not log, so that the row
// keeps them. A row with a new key has none to keep, and needs them from before.
func (b *changeBuilder) available(before, after []given, newKey bool) ([]given, error) {
	values := after[:0]
	for _, g := range after {
		if b.unavailable.matches(g.value) {
			if !newKey {
				continue
			}
			if g.value = b.valueIn(before, g.column); g.value == nil || b.isFiller(g) {
				return nil, inColumn(g.column.field.Name, errLostValue)
			}
		}
		values = append(values, g)
	}
	return values, nil
}

func (b *changeBuilder) addRow(change string, values []given) error {
	for _, own := range [...]struct{ name, value string }{{merge.ChangeColumn, change}, {merge.OrderColumn, view(b.order)}} {
		column, err := b.row.member([]byte(own.name))
		if err != nil {
			return err
		}
		column.appendValue(append([]byte{}, own.value...))
	}
	for _, g := range values {
		err := errTwice
		if g.column.length == b.row.length {
			b.values.reset(g.value)
			err = g.column.appendJSON(&b.values)
		}
		if err != nil {
			return inColumn(g.column.field.Name, err)
		}
	}
	return b.row.endStruct()
}
