package schema

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// uint64Digits is the precision of a decimal that holds any uint64.
const uint64Digits = 20

// Decimal is an exact number for a struct's decimal field: Unscaled divided by
// ten to the power of Scale. One that was read has its column's scale.
type Decimal struct {
	Unscaled decimal128.Num
	Scale    int
}

// NewDecimal returns unscaled with scale digits after the point:
// NewDecimal(1999, 2) is 19.99.
func NewDecimal(unscaled int64, scale int) Decimal {
	return Decimal{decimal128.FromI64(unscaled), scale}
}

// ParseDecimal reads a number of up to 38 digits, such as "19.90" or "1.5e3",
// and keeps as many digits after the point as it has.
func ParseDecimal(text string) (Decimal, error) {
	digits, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	_, fraction, _ := strings.Cut(digits, ".")
	shift, _ := strconv.ParseInt(exponent, 10, 16) // parseScaled reports a bad one
	scale := min(max(len(fraction)-int(shift), 0), maxPrecision)
	n, err := parseScaled(text, maxPrecision, scale)
	if err != nil {
		return Decimal{}, fmt.Errorf("%.60q does not fit a decimal: %w", text, err)
	}
	return Decimal{n, scale}, nil
}

// String returns every digit of d.
func (d Decimal) String() string {
	if d.Scale < 0 || d.Scale > maxPrecision {
		return fmt.Sprintf("%se%d", appendDecimalText(nil, d.Unscaled, 0), -d.Scale)
	}
	return string(appendDecimalText(nil, d.Unscaled, d.Scale))
}

// MarshalText returns what [Decimal.String] does.
func (d Decimal) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what [ParseDecimal] does.
func (d *Decimal) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDecimal(string(text))
	return err
}

// fit returns the unscaled value that d has in a column of type t.
func (d Decimal) fit(t DecimalType) (decimal128.Num, error) {
	if raise := t.Scale() - d.Scale; raise >= 0 && raise < t.Precision() {
		if size := d.Unscaled.Abs(); size.Sign() >= 0 && size.FitsInPrecision(int32(t.Precision()-raise)) {
			return d.Unscaled.IncreaseScaleBy(int32(raise)), nil
		}
	}
	// It has digits to drop or does not fit, and the text parser knows which.
	value, err := TextParser(t, nil)(nil, d.String())
	return Value(value).Decimal(), err
}
