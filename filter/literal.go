package filter

import (
	"database/sql/driver"
	"encoding"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakekit/lakekit/schema"
)

var errNull = errors.New(`a comparison with null is never true; write "is null" or "is not null"`)

// literal is a value before its column's type is known.
type literal struct {
	form form
	text string
	at   time.Time // of formInstant
}

type form uint8

const (
	formText form = iota // may spell a value of any type
	formNumber
	formBoolean
	formTemporal
	formInstant
	formBytes // in hexadecimal
)

// literalsOf converts an argument that may be a slice of values.
func literalsOf(arg any) ([]literal, error) {
	slice := reflect.ValueOf(arg)
	if slice.Kind() != reflect.Slice || isBytes(slice) {
		return oneLiteralOf(arg)
	}
	literals := make([]literal, slice.Len())
	for i := range literals {
		var err error
		if literals[i], err = literalOf(slice.Index(i).Interface()); err != nil {
			return nil, err
		}
	}
	return literals, nil
}

func oneLiteralOf(arg any) ([]literal, error) {
	l, err := literalOf(arg)
	return []literal{l}, err
}

func isBytes(v reflect.Value) bool {
	return (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && v.Type().Elem().Kind() == reflect.Uint8
}

func literalOf(arg any) (literal, error) {
	v := reflect.Indirect(reflect.ValueOf(arg))
	if !v.IsValid() {
		return literal{}, errNull
	}
	switch value := v.Interface().(type) {
	case time.Time:
		return literal{form: formInstant, at: value, text: value.Format(time.RFC3339Nano)}, nil
	case time.Duration:
		if value < 0 || value >= 24*time.Hour {
			return literal{}, fmt.Errorf("%v is not a time of day", value)
		}
		return literal{form: formTemporal, text: time.Time{}.Add(value).Format("15:04:05.999999")}, nil
	}
	// A named number or string compares as it is stored, whatever its methods say.
	switch {
	case v.Kind() == reflect.String:
		return literal{form: formText, text: v.String()}, nil
	case v.Kind() == reflect.Bool:
		return literal{form: formBoolean, text: strconv.FormatBool(v.Bool())}, nil
	case v.CanInt():
		return literal{form: formNumber, text: strconv.FormatInt(v.Int(), 10)}, nil
	case v.CanUint():
		return literal{form: formNumber, text: strconv.FormatUint(v.Uint(), 10)}, nil
	case v.CanFloat():
		return literal{form: formNumber, text: strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits())}, nil
	case isBytes(v):
		raw := make([]byte, v.Len())
		for i := range raw {
			raw[i] = byte(v.Index(i).Uint())
		}
		return literal{form: formBytes, text: hex.EncodeToString(raw)}, nil
	}
	return literalByMethod(arg)
}

func literalByMethod(arg any) (literal, error) {
	switch arg := arg.(type) {
	case driver.Valuer:
		value, err := arg.Value()
		if err != nil {
			return literal{}, err
		}
		return literalOf(value)
	case encoding.TextMarshaler:
		text, err := arg.MarshalText()
		return literal{form: formText, text: string(text)}, err
	case fmt.Stringer:
		return literal{form: formText, text: arg.String()}, nil
	}
	return literal{}, fmt.Errorf("an argument of type %T cannot be compared with a column", arg)
}

// placement says where a literal lies among the values that a type can hold.
type placement uint8

const (
	exact     placement = iota
	justAbove           // between the value given and the next, or above them all
	belowAll
)

// place returns the literal as a value of type t. A number that t cannot hold
// still compares rightly: "qty < 2.5" keeps 2.
func (l literal) place(t schema.Type, zone *time.Location) (schema.Value, placement, error) {
	k := schema.KindOf(t)
	if !l.form.suits(k) {
		return nil, exact, l.mismatch(t)
	}
	if l.form == formInstant {
		v, err := schema.TimeValue(k, l.at)
		return v, exact, err
	}
	v, err := schema.TextParser(t, zone)(nil, l.text)
	if err != nil && l.form == formNumber && !k.IsFloat() {
		if number, ok := new(big.Rat).SetString(l.text); ok {
			v, where := floorIn(t, number)
			return v, where, nil
		}
	}
	return v, exact, err
}

func (f form) suits(k schema.Kind) bool {
	switch f {
	case formNumber:
		return k == schema.KindInt || k == schema.KindLong || k == schema.KindDecimal || k.IsFloat()
	case formBoolean:
		return k == schema.KindBoolean
	case formTemporal:
		return k == schema.KindDate || k == schema.KindTime || k.IsTimestamp()
	case formInstant:
		return k == schema.KindDate || k.IsTimestamp()
	case formBytes:
		return k == schema.KindBinary || k == schema.KindFixed || k == schema.KindUUID
	default:
		return k.IsPrimitive()
	}
}

func (l literal) mismatch(t schema.Type) error {
	hint := ""
	if l.form == formNumber && schema.KindOf(t).IsPrimitive() {
		hint = "; text, dates and times go in 'single quotes'"
	}
	return fmt.Errorf("its type is %s, which does not compare with %.60q%s", schema.FormatType(t), l.text, hint)
}

// floorIn returns the greatest int, long or decimal below a number that it
// cannot hold.
func floorIn(t schema.Type, number *big.Rat) (schema.Value, placement) {
	scale, least, most := big.NewInt(1), big.NewInt(math.MinInt64), big.NewInt(math.MaxInt64)
	decimal, isDecimal := t.(schema.DecimalType)
	if isDecimal {
		scale = decimal128.GetScaleMultiplier(decimal.Scale()).BigInt()
		most = decimal128.GetMaxValue(int32(decimal.Precision())).BigInt()
		least.Neg(most)
	} else if schema.KindOf(t) == schema.KindInt {
		least, most = big.NewInt(math.MinInt32), big.NewInt(math.MaxInt32)
	}
	floor := scale.Div(scale.Mul(scale, number.Num()), number.Denom())
	if floor.Cmp(least) < 0 {
		return nil, belowAll
	}
	if floor.Cmp(most) > 0 {
		floor = most
	}
	if isDecimal {
		return schema.DecimalValue(decimal128.FromBigInt(floor)), justAbove
	}
	return schema.IntValue(schema.KindOf(t), floor.Int64()), justAbove
}
