package ingest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/schema"
)

// ErrEventEncoding is matched by the error for a value of a [Debezium] event that can be
// read in several ways, until [Assumptions] say which.
var ErrEventEncoding = errors.New("the event does not tell how it is encoded")

// An Encoding is one of the ways in which a connector can be set to write a value.
type Encoding string

// The encodings of times and timestamps, of decimals, and of bytes.
const (
	Millis Encoding = "ms"
	Micros Encoding = "us"
	Nanos  Encoding = "ns"

	DecimalBase64 Encoding = "decimal-base64" // at the scale of the table's column
	DecimalString Encoding = "decimal-string"

	BytesBase64 Encoding = "bytes-base64"
	BytesHex    Encoding = "bytes-hex"
)

// What a PostgreSQL event's row before holds: real values only in the upsert's key,
// or everywhere, as with REPLICA IDENTITY FULL. These take no column.
const (
	BeforeKey  Encoding = "before-key"
	BeforeFull Encoding = "before-full"
)

// rivals returns the encodings of the same values as e, or nil if it is none.
func (e Encoding) rivals() []Encoding {
	for _, family := range [][]Encoding{{Millis, Micros, Nanos}, {DecimalBase64, DecimalString}, {BytesBase64, BytesHex}, {BeforeKey, BeforeFull}} {
		if slices.Contains(family, e) {
			return family
		}
	}
	return nil
}

// An Assumption gives the encoding of a column, by name or dotted path, or with no
// name that of all others. An event's schema overrules it.
type Assumption struct {
	Column   string
	Encoding Encoding
}

// Assumptions settle how to read events without a schema.
type Assumptions []Assumption

// Check refuses an unknown encoding, and two for the same values.
func (all Assumptions) Check() error {
	for i, a := range all {
		rivals := a.Encoding.rivals()
		if rivals == nil {
			return fmt.Errorf("%q is no encoding; there are ms, us, ns, decimal-base64, decimal-string, bytes-base64, bytes-hex, before-key and before-full", a.Encoding)
		}
		if rivals[0] == BeforeKey && a.Column != "" {
			return fmt.Errorf("%s is about whole rows, so it takes no column", a.Encoding)
		}
		for _, earlier := range all[:i] {
			if earlier.Column == a.Column && earlier != a && slices.Contains(rivals, earlier.Encoding) {
				return fmt.Errorf("both %s and %s are assumed; name the column that each is for", earlier.Encoding, a.Encoding)
			}
		}
	}
	return nil
}

// boundAssumptions are by field ID, with 0 for all columns.
type boundAssumptions map[int][]Encoding

func (all Assumptions) bind(s *schema.Schema) (boundAssumptions, error) {
	bound := boundAssumptions{}
	for _, a := range all {
		var c schema.Column
		if a.Column != "" {
			var err error
			if c, err = schema.Find(s, a.Column); err != nil {
				return nil, fmt.Errorf("%s is assumed, but the table has %w", a.Encoding, err)
			}
		}
		bound[c.ID] = append(bound[c.ID], a.Encoding)
	}
	return bound, all.Check()
}

// of returns the encoding that is assumed for a field among e's rivals, if any is.
func (bound boundAssumptions) of(id int, e Encoding) Encoding {
	for _, assumed := range slices.Concat(bound[id], bound[0]) {
		if slices.Contains(e.rivals(), assumed) {
			return assumed
		}
	}
	return ""
}
