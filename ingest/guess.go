package ingest

import (
	"strconv"
	"strings"
	"time"

	"github.com/lakekit/lakekit/schema"
)

// scalars is a set of the types that inference chooses among, besides string.
type scalars uint8

// From narrowest to widest.
const (
	asBoolean scalars = 1 << iota
	asLong
	asDouble
	asDate
	asTimestamp
	asTimestamptz

	anyTemporal = asDate | asTimestamp | asTimestamptz
	anyScalar   = asBoolean | asLong | asDouble | anyTemporal
)

func (set scalars) narrowest() schema.Type {
	for i, t := range []schema.Type{schema.Boolean, schema.Long, schema.Double, schema.Date, schema.Timestamp, schema.Timestamptz} {
		if set&(1<<i) != 0 {
			return t
		}
	}
	return schema.String
}

// guesser decides which types hold a text without loss. It is stricter than the
// parser, which is told the type: that reads 007 as 7, where this keeps it text.
type guesser struct {
	timestamp, timestamptz func(dst []byte, text string) ([]byte, error)
	scratch                []byte
	readings               readings
	dateOrder              DateOrder // of JSON
	// measures has it note the reach of numbers.
	measures bool
}

func newGuesser() *guesser {
	return &guesser{
		timestamp:   schema.TextParser(schema.Timestamp, nil),
		timestamptz: schema.TextParser(schema.Timestamptz, nil),
		scratch:     make([]byte, 0, 64),
	}
}

// observe notes a scalar that, by the way it was written, can be one of possible.
func (g *guesser) observe(s *shape, text string, possible scalars) {
	s.seen |= sawScalar
	if s.ruledOut != anyScalar {
		s.ruledOut = anyScalar &^ g.fitting(text, possible&^s.ruledOut)
	}
}

// fitting returns those of candidates that hold text.
func (g *guesser) fitting(text string, candidates scalars) scalars {
	var fits scalars
	if candidates&asBoolean != 0 {
		switch text {
		case "true", "false", "True", "False", "TRUE", "FALSE":
			return asBoolean
		}
	}
	if candidates&(asLong|asDouble) != 0 {
		fits = g.number(text, false)
	}
	if fits == 0 && candidates&anyTemporal != 0 {
		fits = g.temporal(text)
	}
	return fits & candidates
}

func (g *guesser) temporal(text string) scalars {
	const dateLength = len(time.DateOnly)
	if len(text) < dateLength || text[len("2006")] != '-' {
		return 0
	}
	parse, fits := g.timestamp, asTimestamp
	if len(text) == dateLength {
		fits |= asDate
	} else if hasZone(text[dateLength:]) {
		parse, fits = g.timestamptz, asTimestamptz
	}
	if _, err := parse(g.scratch, text); err != nil {
		return 0
	}
	return fits
}

// hasZone looks from the end of a time of day, where a zone would be.
func hasZone(clock string) bool {
	for i := len(clock) - 1; i >= 0; i-- {
		if c := clock[i]; c == '+' || c == '-' || c|0x20 == 'z' || c == 'U' {
			return true
		}
	}
	return false
}

// exactDigits is how many decimal digits any double keeps.
const exactDigits = 15

// number takes numbers as JSON spells them, so no leading zero or plus sign.
// Unless text is known to be a number, 12E3 is taken for a code.
func (g *guesser) number(text string, known bool) scalars {
	unsigned := strings.TrimPrefix(text, "-")
	whole, rest := cutDigits(unsigned)
	if whole == "" || len(whole) > 1 && whole[0] == '0' {
		return 0
	}
	if rest == "" {
		return g.wholeNumber(text, whole)
	}
	var fraction string
	if rest[0] == '.' {
		if fraction, rest = cutDigits(rest[1:]); fraction == "" {
			return 0
		}
	}
	switch {
	case rest == "" && len(whole)+len(fraction) <= exactDigits:
		return asDouble
	case rest != "" && (rest[0]|0x20 != 'e' || !known && fraction == "" && !strings.ContainsAny(rest, "+-")):
		return 0
	}
	return g.exactDouble(unsigned, whole+fraction)
}

func (g *guesser) wholeNumber(text, digits string) scalars {
	if len(digits) <= exactDigits {
		return asLong | asDouble
	}
	if _, err := strconv.ParseInt(text, 10, 64); err != nil {
		return 0
	}
	return asLong | g.exactDouble(digits, digits)
}

// exactDouble returns asDouble if the nearest double gives the same digits back.
func (g *guesser) exactDouble(unsigned, digits string) scalars {
	f, err := strconv.ParseFloat(unsigned, 64)
	digits = strings.Trim(digits, "0")
	if err != nil || strings.Contains(unsigned, "_") || len(digits) > exactDigits+2 {
		return 0
	}
	if digits == "" {
		return asDouble
	}
	for _, precision := range []int{-1, len(digits) - 1} { // the shortest form, or as printf gives it
		mantissa, _, _ := strings.Cut(view(strconv.AppendFloat(g.scratch, f, 'e', precision, 64)), "e")
		if mantissa[0] == digits[0] && strings.TrimPrefix(mantissa[1:], ".") == digits[1:] {
			return asDouble
		}
	}
	return 0
}

func cutDigits(text string) (digits, rest string) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}
