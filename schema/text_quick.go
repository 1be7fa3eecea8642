package schema

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakekit/lakekit/internal/column"
)

// withShortcut puts a quick reading of a type's commonest spelling in front of its
// general parser. A shortcut refuses nothing: what it does not know, it passes on.
func withShortcut(t Type, zone *time.Location, general func([]byte, string) ([]byte, error)) func([]byte, string) ([]byte, error) {
	switch k := KindOf(t); k {
	case KindInt, KindLong:
		return func(dst []byte, text string) ([]byte, error) {
			if n, places, ok := plainNumber(text); ok && places == 0 && (k == KindLong || n == int64(int32(n))) {
				return AppendInt(dst, k, n), nil
			}
			return general(dst, text)
		}
	case KindDouble:
		return func(dst []byte, text string) ([]byte, error) {
			// Both numbers are exact as doubles, so their quotient is rounded once, and rightly.
			if n, places, ok := plainNumber(text); ok && -1<<53 < n && n < 1<<53 && (n != 0 || text[0] != '-') {
				return binary.LittleEndian.AppendUint64(dst, math.Float64bits(float64(n)/float64(powersOfTen[places]))), nil
			}
			return general(dst, text)
		}
	case KindDecimal:
		scale := t.(DecimalType).Scale()
		precision := min(t.(DecimalType).Precision(), plainDigits)
		return func(dst []byte, text string) ([]byte, error) {
			n, places, ok := plainNumber(text)
			if shift := scale - places; ok && 0 <= shift && shift <= precision && max(n, -n) < powersOfTen[precision-shift] {
				return column.AppendDecimal(dst, decimal128.FromI64(n*powersOfTen[shift])), nil
			}
			return general(dst, text)
		}
	case KindDate:
		return func(dst []byte, text string) ([]byte, error) {
			if days, ok := plainDate(text); ok && len(text) == len(time.DateOnly) {
				return AppendInt(dst, k, days), nil
			}
			return general(dst, text)
		}
	case KindTimestamp, KindTimestamptz:
		zoned := k.HasZone()
		bareIsUTC := !zoned || zone == nil || zone == time.UTC
		return func(dst []byte, text string) ([]byte, error) {
			micros, rest, ok := plainTimestamp(text)
			if ok && (rest == "" && bareIsUTC || zoned && (rest == "Z" || rest == "+00:00" || rest == "+00")) {
				return AppendInt(dst, k, micros), nil
			}
			return general(dst, text)
		}
	}
	return general
}

// plainDigits is how many digits always fit in an int64.
const plainDigits = 18

var powersOfTen = [plainDigits + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// plainNumber reads the likes of -12.50, as -1250 with 2 places.
func plainNumber(text string) (n int64, places int, ok bool) {
	sign := int64(1)
	if len(text) > 1 && text[0] == '-' {
		sign, text = -1, text[1:]
	}
	if text == "" || len(text) > plainDigits {
		return 0, 0, false
	}
	for i := range len(text) {
		if digit := text[i] - '0'; digit <= 9 {
			n = n*10 + int64(digit)
			continue
		}
		if text[i] != '.' || places != 0 || i == len(text)-1 {
			return 0, 0, false
		}
		places = len(text) - 1 - i
	}
	return sign * n, places, true
}

// twoDigits returns more than 99 unless a and b are digits.
func twoDigits(a, b byte) uint {
	if a-'0' > 9 || b-'0' > 9 {
		return 100
	}
	return uint(a-'0')*10 + uint(b-'0')
}

// daysInMonth leaves the 29th of February to the general parser.
var daysInMonth = [...]uint{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// plainDate returns the days from the epoch to the YYYY-MM-DD that text starts with.
func plainDate(text string) (days int64, ok bool) {
	if len(text) < len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return 0, false
	}
	century, year := twoDigits(text[0], text[1]), twoDigits(text[2], text[3])
	month, day := twoDigits(text[5], text[6]), twoDigits(text[8], text[9])
	if century == 0 || century > 99 || year > 99 || month > 12 || day == 0 || day > daysInMonth[month] {
		return 0, false
	}
	// In years that begin in March, leap days come last, and every five months have 153 days.
	if year += 100 * century; month < 3 {
		year, month = year-1, month+12
	}
	const epoch = 719_469
	return int64(365*year+year/4-year/100+year/400+(153*(month-3)+2)/5+day) - epoch, true
}

// plainTimestamp reads a date and HH:MM:SS with up to six decimals.
func plainTimestamp(text string) (micros int64, rest string, ok bool) {
	days, ok := plainDate(text)
	if !ok || len(text) < len(time.DateTime) || text[10] != 'T' && text[10] != ' ' || text[13] != ':' || text[16] != ':' {
		return 0, "", false
	}
	hour, minute, second := twoDigits(text[11], text[12]), twoDigits(text[14], text[15]), twoDigits(text[17], text[18])
	micros, rest = (days*secondsPerDay+int64(hour*3600+minute*60+second))*1e6, text[len(time.DateTime):]
	if len(rest) > 1 && rest[0] == '.' && rest[1]-'0' <= 9 {
		fraction, end := int64(0), 1
		for ; end < min(len(rest), 7) && rest[end]-'0' <= 9; end++ {
			fraction = fraction*10 + int64(rest[end]-'0')
		}
		micros, rest = micros+fraction*powersOfTen[7-end], rest[end:]
	}
	return micros, rest, hour < 24 && minute < 60 && second < 60
}
