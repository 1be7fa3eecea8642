package ingest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Values are respelled into what [schema.TextParser] reads, as text, so that no
// digit is lost and the parser still decides what fits.

// reading is one of the two ways to take a number, or a date.
type reading uint8

const (
	decimalPoint, dayFirst   reading = 0, 0
	decimalComma, monthFirst reading = 1, 1
)

// A respeller appends the plain form of text, which has no space around it, to
// dst. It reports whether text can be read that way.
type respeller func(dst []byte, text string, r reading) ([]byte, bool)

// groupMarks may stand between thousands under either reading.
const groupMarks = " '’\u00a0\u2009\u202f"

// respellNumber takes thousands marks only where they belong, so 1,5 is never 15.
func respellNumber(dst []byte, text string, r reading) ([]byte, bool) {
	decimal, thousands := ".", ','
	if r == decimalComma {
		decimal, thousands = ",", '.'
	}
	sign, text := cutSign(text)
	digits, rest := cutDigits(text)
	dst = append(append(dst, sign...), digits...)
	if mark, size := utf8.DecodeRuneInString(rest); mark == thousands || strings.ContainsRune(groupMarks, mark) {
		if digits == "" || len(digits) > 3 || digits[0] == '0' {
			return dst, false
		}
		lead, separator, pairs := len(digits), rest[:size], false
		for n := 0; strings.HasPrefix(rest, separator); n++ {
			digits, rest = cutDigits(rest[size:])
			more := strings.HasPrefix(rest, separator)
			// India groups by twos above the thousands: 12,34,567.
			pair := len(digits) == 2 && more && mark == ',' && lead <= 2 && (n == 0 || pairs)
			if !pair && (len(digits) != 3 || pairs && more) {
				return dst, false
			}
			dst, pairs = append(dst, digits...), pair
		}
	}
	if after, found := strings.CutPrefix(rest, decimal); found {
		digits, rest = cutDigits(after)
		dst = append(append(dst, '.'), digits...)
	}
	if len(rest) > 1 && rest[0]|0x20 == 'e' {
		_, err := strconv.Atoi(rest[1:])
		return append(dst, rest...), err == nil && digits != ""
	}
	return dst, rest == "" && digits != ""
}

// cutSign also knows the typographer's minus, and the accountant's (5) and 5-.
func cutSign(text string) (sign, rest string) {
	switch {
	case strings.HasPrefix(text, "+"), strings.HasPrefix(text, "-"):
		return text[:1], text[1:]
	case strings.HasPrefix(text, "−"):
		return "-", text[len("−"):]
	case strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")"):
		return "-", text[1 : len(text)-1]
	case strings.HasSuffix(text, "-"):
		return "-", text[:len(text)-1]
	}
	return "", text
}

// mayBeGrouped reports whether a plain number, such as 1.234, is another one where
// the decimal mark is a comma.
func mayBeGrouped(text string) bool {
	if len(text) < len("1.234") || text[len(text)-len(".234")] != '.' {
		return false
	}
	var room [16]byte
	_, ok := respellNumber(room[:0], text, decimalComma)
	return ok
}

// respellDate takes a date with a year of four digits, and a time of day after it.
func respellDate(dst []byte, text string, r reading) ([]byte, bool) {
	parts, rest := cutDate(text)
	year, month, day := parts[2], parts[1], parts[0]
	switch {
	case len(parts[0]) == 8 && parts[1] == "":
		year, month, day = text[:4], text[4:6], text[6:8]
	case len(parts[0]) == 4 && isDigit(text[0]):
		year, day = day, year
	case monthNamed(parts[0]) > 0, r == monthFirst && monthNamed(parts[1]) == 0:
		month, day = day, month
	}
	m, d := cmp.Or(smallNumber(month), monthNamed(month)), smallNumber(day)
	if len(year) != 4 || !isDigit(year[0]) || m < 1 || m > 12 || d < 1 || d > 31 {
		return dst, false
	}
	// Digits alone have one separator, twice: 1,2,2026 is a list.
	if first := len(parts[0]); parts[1] != "" && smallNumber(month) > 0 {
		mark := text[first]
		if strings.IndexByte("/.-", mark) < 0 || strings.Count(text[:len(text)-len(rest)], string(mark)) != 2 {
			return dst, false
		}
	}
	dst = append(dst, year...)
	dst = appendTwoDigits(append(appendTwoDigits(append(dst, '-'), m), '-'), d)
	if rest == "" {
		return dst, true
	}
	clock := strings.TrimLeft(rest, " ,T")
	if clock == rest {
		return dst, false
	}
	return respellClock(append(dst, ' '), clock, r)
}

// cutDate splits off up to three runs of digits or of letters.
func cutDate(text string) (parts [3]string, rest string) {
	rest = text
	for i := range parts {
		if i > 0 {
			rest = strings.TrimLeft(rest, "/.-, ")
		}
		if parts[i], rest = cutDigits(rest); parts[i] == "" {
			after := strings.TrimLeftFunc(rest, unicode.IsLetter)
			parts[i], rest = rest[:len(rest)-len(after)], after
		}
	}
	return parts, rest
}

// respellClock turns 1:30 PM into 13:30, and a comma in the seconds into a point.
func respellClock(dst []byte, text string, _ reading) ([]byte, bool) {
	digits, rest := cutDigits(text)
	if digits == "" || len(digits) > 2 || !strings.HasPrefix(rest, ":") {
		return dst, false
	}
	hour := smallNumber(digits)
	zone := strings.TrimLeft(rest, "0123456789:.,")
	rest = rest[:len(rest)-len(zone)]
	if half := strings.TrimSpace(zone); len(half) >= 2 && half[1]|0x20 == 'm' {
		offset := slices.Index([]byte("ap"), half[0]|0x20)
		if offset < 0 || hour < 1 || hour > 12 {
			return dst, false
		}
		hour, zone = hour%12+12*offset, half[2:]
	}
	dst = append(appendTwoDigits(dst, hour), strings.Replace(rest, ",", ".", 1)...)
	return append(dst, zone...), true
}

// monthNamed returns the month with an English name or its short form, or 0.
func monthNamed(name string) int {
	for m := time.January; m <= time.December && len(name) >= 3; m++ {
		if full := m.String(); len(name) <= len(full) && strings.EqualFold(name, full[:len(name)]) {
			return int(m)
		}
	}
	return 0
}

// smallNumber returns the value of one or two digits, or 0.
func smallNumber(digits string) int {
	if digits == "" || len(digits) > 2 || !isDigit(digits[0]) {
		return 0
	}
	n, _ := strconv.Atoi(digits)
	return n
}

const digits = "0123456789"

func isDigit(c byte) bool { return c-'0' <= 9 }

func appendTwoDigits(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }
