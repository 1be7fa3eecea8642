package partition

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/lex"
	"github.com/lakekit/lakekit/schema"
)

// SortOrder says how rows are ordered within a file. The zero SortOrder is the
// unsorted one.
type SortOrder struct {
	ID     int         `json:"order-id"`
	Fields []SortField `json:"fields"`
}

// SortField is one key of a [SortOrder].
type SortField struct {
	SourceID   int
	Transform  Transform
	Descending bool
	NullsLast  bool
}

// ParseOrder returns the order that text such as this describes:
//
//	city, day(at) desc, amount asc nulls last
//
// As in Spark, null is the least value unless the text says otherwise. The
// order has ID 1, or is the unsorted one if text is blank.
func ParseOrder(text string, s *schema.Schema) (SortOrder, error) {
	var order SortOrder
	err := parseList(text, func(tokens *lex.Tokens) {
		t, source := parseTerm(tokens, s)
		descending := !tokens.Accept("asc") && tokens.Accept("desc")
		nullsLast := descending
		if tokens.Accept("nulls") {
			if nullsLast = !tokens.Accept("first"); nullsLast && !tokens.Accept("last") {
				tokens.Unexpected(`"first" or "last"`)
			}
		}
		order.ID = 1
		order.Fields = append(order.Fields, SortField{source.ID, t, descending, nullsLast})
	})
	if err != nil {
		return SortOrder{}, fmt.Errorf("sort order: %w", err)
	}
	return order, nil
}

// FormatOrder returns order as [ParseOrder] reads it.
func FormatOrder(order SortOrder, s *schema.Schema) string {
	terms := make([]string, len(order.Fields))
	for i, f := range order.Fields {
		terms[i] = formatTerm(f.Transform, f.SourceID, s)
		if f.Descending {
			terms[i] += " desc"
		}
		switch {
		case f.NullsLast && !f.Descending:
			terms[i] += " nulls last"
		case f.Descending && !f.NullsLast:
			terms[i] += " nulls first"
		}
	}
	return strings.Join(terms, ", ")
}

// MarshalJSON writes the order as table metadata holds it.
func (o SortOrder) MarshalJSON() ([]byte, error) {
	type plain SortOrder
	if o.Fields == nil {
		o.Fields = []SortField{} // other engines refuse null
	}
	return json.Marshal(plain(o))
}

type sortFieldJSON struct {
	Transform string `json:"transform"`
	SourceID  int    `json:"source-id"`
	Direction string `json:"direction"`
	NullOrder string `json:"null-order"`
}

// MarshalJSON writes the field as table metadata holds it.
func (f SortField) MarshalJSON() ([]byte, error) {
	stored := sortFieldJSON{fmt.Sprint(f.Transform), f.SourceID, "asc", "nulls-first"}
	if f.Descending {
		stored.Direction = "desc"
	}
	if f.NullsLast {
		stored.NullOrder = "nulls-last"
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads the field as table metadata holds it.
func (f *SortField) UnmarshalJSON(data []byte) error {
	var stored struct {
		sortFieldJSON
		SourceIDs []int `json:"source-ids"`
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	t, err := iceberg.ParseTransform(stored.Transform)
	direction, nullOrder := strings.ToLower(stored.Direction), strings.ToLower(stored.NullOrder)
	switch {
	case err != nil:
		return fmt.Errorf("sort field: %w", err)
	case direction != "asc" && direction != "desc":
		return fmt.Errorf("sort direction %.40q is neither asc nor desc", stored.Direction)
	case nullOrder != "nulls-first" && nullOrder != "nulls-last":
		return fmt.Errorf("null order %.40q is neither nulls-first nor nulls-last", stored.NullOrder)
	}
	if len(stored.SourceIDs) > 0 {
		stored.SourceID = stored.SourceIDs[0]
	}
	*f = SortField{stored.SourceID, t, direction == "desc", nullOrder == "nulls-last"}
	return CheckSources(t, stored.SourceIDs)
}
