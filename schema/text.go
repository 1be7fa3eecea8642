package schema

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/google/uuid"

	"github.com/lakekit/lakekit/internal/column"
)

var (
	// ErrNotUTF8 is matched by the error for a string in another encoding.
	ErrNotUTF8 = errors.New("it is not UTF-8")

	errOutOfRange = errors.New("it is out of range")
	errNotNumber  = errors.New("it is not a number")
)

// TextParser returns the function that reads values of type t from text, for
// files, filters and flags alike. It appends the [Value] to dst, and keeps
// neither argument. Text that would have to be rounded or cut is an error,
// except that a float takes the nearest value.
//
// Times are in ISO 8601, and bytes in hexadecimal. A timestamptz without an
// offset is read in zone, or in UTC if zone is nil.
func TextParser(t Type, zone *time.Location) func(dst []byte, text string) ([]byte, error) {
	parse := bareParser(t, zone)
	return withShortcut(t, zone, func(dst []byte, text string) ([]byte, error) {
		if dst == nil {
			dst = []byte{} // so that an empty string is not null
		}
		extended, err := parse(dst, text)
		if err != nil {
			return dst, fmt.Errorf("%.60q does not fit %s: %w", text, FormatType(t), err)
		}
		return extended, nil
	})
}

func bareParser(t Type, zone *time.Location) func(dst []byte, text string) ([]byte, error) {
	switch k := KindOf(t); k {
	case KindBoolean:
		return parseBoolean
	case KindInt, KindLong:
		return func(dst []byte, text string) ([]byte, error) { return parseInteger(dst, k, text) }
	case KindFloat, KindDouble:
		return func(dst []byte, text string) ([]byte, error) { return parseFloat(dst, k, text) }
	case KindDecimal:
		decimal := t.(DecimalType)
		return func(dst []byte, text string) ([]byte, error) {
			n, err := parseScaled(text, decimal.Precision(), decimal.Scale())
			return column.AppendDecimal(dst, n), err
		}
	case KindDate, KindTime, KindTimestamp, KindTimestamptz, KindTimestampNs, KindTimestamptzNs:
		return func(dst []byte, text string) ([]byte, error) {
			n, err := parseTemporal(k, text, zone)
			return AppendInt(dst, k, n), err
		}
	case KindString:
		return parseString
	case KindUUID:
		return parseUUID
	case KindFixed:
		return func(dst []byte, text string) ([]byte, error) {
			extended, err := parseHex(dst, text)
			if length := len(extended) - len(dst); err == nil && length != t.(FixedType).Len() {
				err = fmt.Errorf("it has %d bytes", length)
			}
			return extended, err
		}
	case KindBinary:
		return parseHex
	default:
		return func([]byte, string) ([]byte, error) { return nil, errors.New("the type has no text form") }
	}
}

func parseBoolean(dst []byte, text string) ([]byte, error) {
	b, err := strconv.ParseBool(text)
	switch {
	case err != nil:
		return nil, errors.New("write true or false")
	case b:
		return append(dst, 1), nil
	}
	return append(dst, 0), nil
}

func parseInteger(dst []byte, k Kind, text string) ([]byte, error) {
	n, err := strconv.Atoi(text)
	whole := int64(n)
	if err != nil { // "5.0" and "1e3" are whole numbers too
		wide, err := parseScaled(text, 19, 0)
		if err != nil {
			return nil, err
		}
		if whole = int64(wide.LowBits()); decimal128.FromI64(whole) != wide {
			return nil, errOutOfRange
		}
	}
	if k == KindInt && whole != int64(int32(whole)) {
		return nil, errOutOfRange
	}
	return AppendInt(dst, k, whole), nil
}

func floatBits(k Kind) int {
	if k == KindFloat {
		return 32
	}
	return 64
}

func parseFloat(dst []byte, k Kind, text string) ([]byte, error) {
	f, err := strconv.ParseFloat(text, floatBits(k))
	switch {
	case errors.Is(err, strconv.ErrRange):
		return nil, errOutOfRange
	case err != nil || isGoSyntax(text):
		return nil, errNotNumber
	}
	return appendFloat(dst, k, f), nil
}

// isGoSyntax spots the hexadecimal and underscored numbers that strconv takes
// and nobody means.
func isGoSyntax(number string) bool {
	for i := range len(number) {
		if number[i]|0x20 == 'x' || number[i] == '_' {
			return true
		}
	}
	return false
}

// parseScaled returns the number in text times 10^scale, which must be whole and
// have at most precision digits. Arrow's own parser would round.
func parseScaled(text string, precision, scale int) (decimal128.Num, error) {
	var n decimal128.Num
	text, negative := strings.CutPrefix(text, "-")
	if !negative {
		text = strings.TrimPrefix(text, "+")
	}
	shift := scale
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		exponent, err := strconv.ParseInt(text[at+1:], 10, 16)
		if err != nil {
			return n, errNotNumber
		}
		text, shift = text[:at], shift+int(exponent)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	digits := whole + fraction
	if digits == "" || strings.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' }) {
		return n, errNotNumber
	}
	significant := strings.TrimRight(digits, "0")
	shift += len(whole) - len(significant)
	significant = strings.TrimLeft(significant, "0")
	switch {
	case significant == "":
		return n, nil
	case shift < 0 && scale == 0:
		return n, errors.New("it is not a whole number")
	case shift < 0:
		return n, fmt.Errorf("it has more than %d digits after the point", scale)
	case len(significant)+shift > precision:
		return n, errOutOfRange
	}
	for significant != "" {
		part := significant[:min(len(significant), 18)]
		value, _ := strconv.ParseInt(part, 10, 64) // 18 digits always fit
		n = n.IncreaseScaleBy(int32(len(part))).Add(decimal128.FromI64(value))
		significant = significant[len(part):]
	}
	if n = n.IncreaseScaleBy(int32(shift)); negative {
		n = n.Negate()
	}
	return n, nil
}

func parseString(dst []byte, text string) ([]byte, error) {
	if !utf8.ValidString(text) {
		return nil, ErrNotUTF8
	}
	return append(dst, text...), nil
}

func parseUUID(dst []byte, text string) ([]byte, error) {
	if err := uuid.Validate(text); err != nil {
		return nil, err
	}
	id, err := uuid.Parse(text)
	return append(dst, id[:]...), err
}

func parseHex(dst []byte, text string) ([]byte, error) {
	dst, err := hex.AppendDecode(dst, []byte(strings.TrimPrefix(text, "0x")))
	if err != nil {
		return nil, errors.New("write bytes as pairs of hexadecimal digits")
	}
	return dst, nil
}

// AppendText appends v, which is not null, as [TextParser] reads it back. A
// timestamptz is shown in zone, or in UTC if zone is nil, with its offset.
func AppendText(dst []byte, t Type, v Value, zone *time.Location) []byte {
	switch k := KindOf(t); {
	case k == KindString:
		return append(dst, v...)
	case k == KindBoolean:
		return strconv.AppendBool(dst, v.Int() != 0)
	case k == KindInt || k == KindLong:
		return strconv.AppendInt(dst, v.Int(), 10)
	case k.IsFloat():
		return appendFloatText(dst, v.Float(), floatBits(k))
	case k == KindDecimal:
		return appendDecimalText(dst, v.Decimal(), t.(DecimalType).Scale())
	case k.IsInteger():
		return appendTemporal(dst, k, v.Int(), zone)
	case k == KindUUID && len(v) == 16:
		return append(dst, uuid.UUID(v).String()...)
	default:
		return hex.AppendEncode(dst, v)
	}
}

func appendFloatText(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && size < 1e-6 || size >= 1e21:
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

// appendDecimalText is exact, which Arrow's ToString is not past a float's digits.
func appendDecimalText(dst []byte, n decimal128.Num, scale int) []byte {
	if n.Sign() < 0 {
		dst, n = append(dst, '-'), n.Negate()
	}
	var room [40]byte
	digits := strconv.AppendUint(room[:0], n.LowBits(), 10)
	if n.HighBits() != 0 {
		digits = n.BigInt().Append(room[:0], 10)
	}
	whole := len(digits) - scale
	switch {
	case scale == 0:
		return append(dst, digits...)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
	return append(append(append(dst, "0."...), strings.Repeat("0", -whole)...), digits...)
}
