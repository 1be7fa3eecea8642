package ingest

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/lakekit/lakekit/schema"
)

// spelledShape is what inference learns of a CSV column besides its shape, whose
// ruledOut is that of the first reading until the file ends.
type spelledShape struct {
	evidence
	// ruledOut is that of the second reading.
	ruledOut scalars
	reach    reach
	// convincing is set by a value that is not as likely to be a code.
	convincing bool
}

func (s *spelledShape) merge(other spelledShape) {
	s.add(other.evidence)
	s.ruledOut |= other.ruledOut
	s.reach.merge(other.reach)
	s.convincing = s.convincing || other.convincing
}

// observeCell notes a CSV field under both readings.
func (g *guesser) observeCell(s *shape, text string) {
	open := anyScalar &^ (s.ruledOut & s.spelled.ruledOut)
	if open == 0 {
		return
	}
	fits := g.fitting(text, open)
	switch {
	case fits == 0 || fits == asDouble && s.spelled.only[decimalPoint] == 0:
		g.observeSpelled(s, strings.TrimSpace(text))
		return
	case fits == asDouble && strings.Contains(text, "."):
		s.spelled.ruledOut = anyScalar
	}
	s.seen |= sawScalar
	s.ruledOut |= anyScalar &^ fits
	s.spelled.ruledOut |= anyScalar &^ fits
	s.spelled.convincing = true
}

func (g *guesser) observeSpelled(s *shape, text string) {
	if text == "" {
		return
	}
	v := &g.readings
	if v.read(numbers, text); !v.ok[0] && !v.ok[1] {
		v.read(dates, text)
	}
	s.seen |= sawScalar
	s.spelled.note(v, text)
	s.spelled.convincing = s.spelled.convincing || !mayBeCode(text)
	for r, ruledOut := range []*scalars{&s.ruledOut, &s.spelled.ruledOut} {
		switch {
		case v.ok[r]:
			*ruledOut |= anyScalar &^ g.fitting(view(v.plain[r]), anyScalar)
		case v.ok[1-r]:
			*ruledOut = anyScalar
		default:
			*ruledOut |= anyScalar &^ g.fitting(text, anyScalar)
		}
	}
}

// mayBeCode spots what passes for a number or a date, but may as well be a telephone
// number, a footnote, an address or a version: 555 123 456, (1), 10.100.100.100, 2026.1.2.
func mayBeCode(text string) bool {
	_, notAddress := netip.ParseAddr(text)
	return notAddress == nil ||
		strings.Trim(text, "0123456789 ()-") == "" && (strings.ContainsAny(text, " (") || strings.HasSuffix(text, "-")) ||
		strings.Index(text, ".") == len("2026") && strings.Count(text, ".") == 2 && len(text) < len("2026.01.02")
}

// settleSpellings picks the reading of each column once a whole file is observed,
// as a speller will for its rows. For a column that onto has, the speller will also
// say what is ambiguous.
func (f *csvFile) settleSpellings(found *shape, onto *schema.Schema) error {
	notations, ofNumbers := make([]*notation, len(found.members)), []evidence(nil)
	for i, m := range found.members {
		if m.seen == 0 {
			continue
		}
		if !m.spelled.convincing {
			m.ruledOut, m.spelled.ruledOut = anyScalar, anyScalar
		}
		either := anyScalar &^ (m.ruledOut & m.spelled.ruledOut)
		if notations[i] = notationOf(schema.KindOf(either.narrowest())); notations[i] == numbers {
			ofNumbers = append(ofNumbers, m.spelled.evidence)
		}
	}
	likely := commasLikely(ofNumbers, f.delimiter == ';')
	for i, m := range found.members {
		s, given := notations[i].given(f.options)
		if !given {
			s = m.spelled.spelling(likely)
		}
		doubtful := m.spelled.spelled
		if !s.trustPlain {
			doubtful = cmp.Or(doubtful, m.spelled.plain)
		}
		if n := notations[i]; n != nil && s.unsure && doubtful != "" && !hasColumn(onto, m.name) {
			var v readings
			v.read(n, doubtful)
			return inColumn(m.name, v.ambiguity(n, doubtful))
		}
		if s.reading == 1 {
			m.ruledOut, m.reach = m.spelled.ruledOut, m.spelled.reach
		}
	}
	return nil
}

func hasColumn(s *schema.Schema, name string) bool {
	if s == nil {
		return false
	}
	_, err := schema.MemberLike(s, s.Fields(), name)
	return err == nil
}
