package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/lakekit/lakekit/schema"
)

// DecimalMark is what stands before the fraction of a number in CSV. The zero value
// leaves it to each column to show.
type DecimalMark uint8

// The decimal marks. The other one may stand between thousands.
const (
	DecimalPoint DecimalMark = iota + 1
	DecimalComma
)

// DateOrder says how to read a date such as 03/04/2026. The zero value leaves it to
// each column of a CSV file to show.
type DateOrder uint8

// The orders of a date whose year comes last.
const (
	DayFirst DateOrder = iota + 1
	MonthFirst
)

var (
	// ErrAmbiguous is matched by the error for a column that can be read in two ways.
	// That is a fault of the file, not of a row.
	ErrAmbiguous = errors.New("the column is ambiguous")
	// ErrDecimalMark is the [ErrAmbiguous] that [Options.DecimalMark] settles.
	ErrDecimalMark = fmt.Errorf("%w about its decimal mark", ErrAmbiguous)
	// ErrDateOrder is the [ErrAmbiguous] that [Options.DateOrder] settles.
	ErrDateOrder = fmt.Errorf("%w about the order of day and month", ErrAmbiguous)

	// errOnlySpace makes a null of a value that is not text.
	errOnlySpace = errors.New("it is only space")
)

// notation is a kind of value that people spell in several ways.
type notation struct {
	respell   respeller
	ambiguous error
	readings  [2]string
}

var (
	numbers = &notation{respellNumber, ErrDecimalMark, [2]string{"a decimal point", "a decimal comma"}}
	dates   = &notation{respellDate, ErrDateOrder, [2]string{"the day first", "the month first"}}
	clocks  = &notation{respell: respellClock}
	// Booleans and UUIDs may only have space around them.
	words = &notation{respell: func(dst []byte, _ string, _ reading) ([]byte, bool) { return dst, false }}
)

// notationOf returns nil for a kind whose text is taken as it is written.
func notationOf(k schema.Kind) *notation {
	switch k {
	case schema.KindInt, schema.KindLong, schema.KindFloat, schema.KindDouble, schema.KindDecimal:
		return numbers
	case schema.KindDate, schema.KindTimestamp, schema.KindTimestamptz, schema.KindTimestampNs, schema.KindTimestamptzNs:
		return dates
	case schema.KindTime:
		return clocks
	case schema.KindBoolean, schema.KindUUID:
		return words
	}
	return nil
}

// spelling is how one column of one file is read.
type spelling struct {
	reading reading
	// unsure refuses a value that the other reading would make another.
	unsure bool
	// trustPlain excepts those that are spelled as in a clean file, such as 1.234.
	trustPlain bool
}

// given returns the spelling that o sets for n, if it does.
func (n *notation) given(o Options) (spelling, bool) {
	switch {
	case n == numbers && o.DecimalMark != 0:
		return spelling{reading: reading(o.DecimalMark-1) & 1}, true
	case n == dates && o.DateOrder != 0:
		return spelling{reading: reading(o.DateOrder-1) & 1}, true
	}
	return spelling{}, false
}

// readings is one value read both ways. It is reused from value to value.
type readings struct {
	plain [2][]byte
	ok    [2]bool
}

func (v *readings) read(n *notation, text string) {
	for r := range reading(2) {
		v.plain[r], v.ok[r] = n.respell(v.plain[r][:0], text, r)
	}
}

func (v *readings) twoWays() bool { return v.ok[0] && v.ok[1] && !bytes.Equal(v.plain[0], v.plain[1]) }

// disputed reports whether the reading matters.
func (v *readings) disputed() bool { return v.ok[0] != v.ok[1] || v.twoWays() }

func (v *readings) ambiguity(n *notation, text string) error {
	return fmt.Errorf("%w: %.60q may be %.60s or %.60s", n.ambiguous, text, v.plain[0], v.plain[1])
}

func isPlainNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// evidence is what the values of a column tell of its spelling.
type evidence struct {
	// only counts the values that have just that reading.
	only [2]int
	// spelled and plain are a value with two readings, such as 1,234 and 1.234.
	spelled, plain string
}

func (e *evidence) note(v *readings, text string) {
	switch {
	case !v.disputed():
	case !v.ok[1]:
		e.only[0]++
	case !v.ok[0]:
		e.only[1]++
	case e.plain != "" && e.spelled != "":
	case mayBeGrouped(text) && isPlainNumber(text):
		if e.plain == "" {
			e.plain = strings.Clone(text)
		}
	case e.spelled == "":
		e.spelled = strings.Clone(text)
	}
}

func (e *evidence) add(other evidence) {
	e.only[0] += other.only[0]
	e.only[1] += other.only[1]
	if e.plain == "" {
		e.plain = other.plain
	}
	if e.spelled == "" {
		e.spelled = other.spelled
	}
}

// spelling goes with most of the values; the others then do not fit. Where none
// tells, 1.234 is taken as written unless commas are likely.
func (e *evidence) spelling(commasLikely bool) spelling {
	if e.only[1] > e.only[0] {
		return spelling{reading: 1, unsure: e.only[0] > 0}
	}
	return spelling{unsure: e.only[0] == 0 || e.only[1] > 0, trustPlain: e.only[0] > 0 || !commasLikely}
}

// commasLikely reports whether a file with these columns of numbers seems to come from
// where the decimal mark is a comma. It is wary if its delimiter hints at that.
func commasLikely(columns []evidence, wary bool) bool {
	for _, e := range columns {
		if e.only[decimalComma] > e.only[decimalPoint] {
			return true
		}
		wary = wary && e.only[decimalPoint] == 0
	}
	return wary
}

type parser = func(dst []byte, text string) ([]byte, error)

// respelling returns parse for a column in notation n. It calls decide only for a
// value whose reading matters. Unless wary, what parse takes as it stands is not such.
func respelling(parse parser, n *notation, wary bool, decide func() (spelling, error)) parser {
	var v readings
	return func(dst []byte, text string) ([]byte, error) {
		if text = strings.TrimSpace(text); text == "" {
			return dst, errOnlySpace
		}
		v.read(n, text)
		var s spelling
		if v.disputed() && (wary || !isPlainNumber(text)) {
			var err error
			if s, err = decide(); err != nil {
				return dst, err
			}
		}
		switch {
		case s.unsure && v.twoWays() && (!s.trustPlain || !isPlainNumber(text)):
			return dst, v.ambiguity(n, text)
		case v.ok[s.reading]:
			return parse(dst, view(v.plain[s.reading]))
		case v.ok[1-s.reading]:
			return dst, fmt.Errorf("%.60q does not fit a column that is written with %s", text, n.readings[s.reading])
		}
		return parse(dst, text)
	}
}

// respellDates lets the dates of JSON, at any depth, be spelled as people do. JSON is
// read once, so only o can settle 03/04/2026.
func (b *builder) respellDates(o Options) {
	for _, child := range b.children {
		child.respellDates(o)
	}
	if notationOf(b.kind) != dates {
		return
	}
	plain := b.parse
	spelled := respelling(plain, dates, false, func() (spelling, error) {
		if s, ok := dates.given(o); ok {
			return s, nil
		}
		return spelling{}, ErrDateOrder
	})
	b.parse = func(dst []byte, text string) ([]byte, error) {
		if len(text) > 4 && text[4] == '-' || strings.Trim(text, digits+" ") == "" {
			return plain(dst, text)
		}
		return spelled(dst, text)
	}
}
