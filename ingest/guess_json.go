package ingest

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/schema"
)

// observeJSON notes the next value of r, which is nested depth deep.
func (g *guesser) observeJSON(s *shape, r *jsonReader, depth int) error {
	next := r.PeekKind()
	if (next == '{' || next == '[') && depth > schema.MaxDepth {
		return fmt.Errorf("values nest deeper than the limit of %d levels", schema.MaxDepth)
	}
	switch next {
	case '{':
		s.seen |= sawObject
		return r.each(func() error {
			name, err := r.text()
			if err != nil {
				return err
			}
			member, err := s.member(name)
			if err != nil {
				return err
			}
			return g.observeJSON(member, r, depth+1)
		})
	case '[':
		s.seen |= sawArray
		return r.each(func() error { return g.observeJSON(s.elementShape(), r, depth+1) })
	}
	text, err := r.text()
	if err == nil {
		g.observeJSONScalar(s, view(text), next)
	}
	return err
}

func (g *guesser) observeJSONScalar(s *shape, text string, kind jsontext.Kind) {
	if g.measures {
		s.reach.note(text)
	}
	switch kind {
	case 'n':
	case '"':
		g.observe(s, g.jsonDate(s, text), anyTemporal)
	case '0':
		s.seen |= sawScalar
		s.ruledOut |= anyScalar &^ g.number(text, true)
	default:
		g.observe(s, text, asBoolean)
	}
}

// jsonDate returns the plain form of a JSON string that is a date, or else the string.
func (g *guesser) jsonDate(s *shape, text string) string {
	if s.ruledOut == anyScalar || len(text) > 4 && text[4] == '-' || strings.Trim(text, digits+" ") == "" || mayBeCode(text) {
		return text
	}
	v := &g.readings
	v.read(dates, text)
	if order, given := dates.given(Options{DateOrder: g.dateOrder}); v.ok[order.reading] && (given || !v.disputed()) {
		return view(v.plain[order.reading])
	}
	return text
}
