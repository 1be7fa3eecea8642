package ingest

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/lakekit/lakekit/schema"
)

// A decoder turns a JSON value into the text that its column reads, so that one
// parser decides what fits. See builder.decode.
type decoder = func(text string, quoted bool) (string, error)

// bindEncodings has b and all below it decode as c says, which is nil without a
// schema. A field without assumptions of its own has those of the one above.
func (b *builder) bindEncodings(c *connectSchema, assume boundAssumptions, above int) {
	id := above
	if assume[b.field.ID] != nil {
		id = b.field.ID
	}
	if b.leaf != nil {
		b.decode = b.decoderFor(c, func(e Encoding) Encoding { return assume.of(id, e) })
		return
	}
	below := map[*builder]*connectSchema{}
	switch {
	case c == nil:
	case b.kind == schema.KindList && c.Type == "array":
		below[b.children[0]] = c.Items
	case b.kind == schema.KindMap && c.Type == "map":
		below[b.children[1]] = c.Values
	case b.kind == schema.KindStruct:
		for _, f := range c.Fields {
			if child, err := b.member([]byte(f.Field)); err == nil { // a value for it will be refused
				below[child] = f
			}
		}
	}
	for _, child := range b.children {
		child.bindEncodings(below[child], assume, id)
	}
}

// decoderFor returns nil if values need no decoding.
func (b *builder) decoderFor(c *connectSchema, assumed func(Encoding) Encoding) decoder {
	var logical schema.Type
	var unit time.Duration
	if c != nil {
		logical, unit = c.logical()
	}
	k := b.kind
	isNumber := k == schema.KindInt || k == schema.KindLong || k == schema.KindDecimal || k.IsFloat()
	switch {
	case k == schema.KindBinary || k == schema.KindFixed:
		if c != nil && c.Type == "bytes" {
			return bytesDecoder(BytesBase64)
		}
		return bytesDecoder(assumed(BytesHex))
	case k == schema.KindUUID && c != nil && c.Type == "bytes":
		return bytesDecoder(BytesBase64)
	case c != nil && (c.Name == connectDecimal || c.Name == variableDecimal):
		return decimalDecoder(DecimalBase64, c.scale)
	case isNumber && c == nil:
		return decimalDecoder(assumed(DecimalString), b.scale)
	case !isNumber && logical != nil && isTemporal(schema.KindOf(logical)):
		return timeDecoder(schema.KindOf(logical), unit)
	case k == schema.KindDate && c == nil:
		return timeDecoder(k, day)
	case isTemporal(k) && k != schema.KindDate:
		return timeDecoder(k, map[Encoding]time.Duration{Millis: time.Millisecond, Micros: time.Microsecond, Nanos: time.Nanosecond}[assumed(Millis)])
	}
	return nil
}

func isTemporal(k schema.Kind) bool {
	return k == schema.KindDate || k == schema.KindTime || k.IsTimestamp()
}

func (b *builder) scale() (int, error) {
	if b.kind.IsFloat() {
		return 0, errors.New("a decimal in base64 needs a column with its scale")
	}
	if t, ok := b.field.Type.(schema.DecimalType); ok {
		return t.Scale(), nil
	}
	return 0, nil
}

// timeDecoder reads values of kind k. A number counts units, and tells what clocks
// showed in no zone.
func timeDecoder(k schema.Kind, unit time.Duration) decoder {
	return func(text string, quoted bool) (string, error) {
		switch {
		case quoted && k.HasZone():
			return text, nil
		case quoted:
			return strings.TrimSuffix(text, "Z"), nil // Debezium ends even a date with one
		}
		n, err := strconv.ParseInt(text, 10, 64)
		switch {
		case err != nil:
			return "", errors.New("it is neither a whole number nor text")
		case unit == 0:
			return "", fmt.Errorf("%w: it may count ms, us or ns", ErrEventEncoding)
		case k == schema.KindDate && n != int64(int32(n)):
			return "", errors.New("it is too large to count days")
		case k == schema.KindDate:
			return time.Unix(n*int64(day/time.Second), 0).UTC().Format(time.DateOnly), nil
		case k == schema.KindTime && (n < 0 || n >= int64(day/unit)):
			return "", errors.New("it is no time of day")
		}
		perSecond := int64(time.Second / unit)
		at := time.Unix(n/perSecond, n%perSecond*int64(unit)).UTC()
		if k == schema.KindTime {
			return at.Format("15:04:05.999999999"), nil
		}
		return strings.TrimSuffix(at.Format(time.RFC3339Nano), "Z"), nil
	}
}

// decimalDecoder reads a number, a string in the given encoding, or an object that
// has its own scale.
func decimalDecoder(encoding Encoding, scale func() (int, error)) decoder {
	return func(text string, quoted bool) (string, error) {
		if !quoted && text[0] == '{' {
			var variable struct {
				Scale *int   `json:"scale"`
				Value []byte `json:"value"`
			}
			if err := json.Unmarshal([]byte(text), &variable); err != nil || variable.Scale == nil {
				return "", errors.New("it is no decimal with a scale and a value")
			}
			return decimalText(variable.Value, *variable.Scale)
		}
		if !quoted || encoding == DecimalString {
			return text, nil
		}
		unscaled, err := base64.StdEncoding.DecodeString(text)
		switch isBase64 := err == nil; {
		case encoding == "" && (!isBase64 || text == "Infinity"):
			return text, nil
		case encoding == "": // "1234" is base64 too, and base64 does not tell its scale
			return "", fmt.Errorf("%w: it may be decimal-string, or decimal-base64 at the column's scale", ErrEventEncoding)
		case !isBase64:
			return "", errNotBase64
		}
		places, err := scale()
		if err != nil {
			return "", err
		}
		return decimalText(unscaled, places)
	}
}

var errNotBase64 = errors.New("it is not base64")

// mostDigits is far more than any column holds, and bounds the work on one value.
const mostDigits = 1000

// decimalText spells a big-endian two's complement number with scale places.
func decimalText(unscaled []byte, scale int) (string, error) {
	if len(unscaled) == 0 || len(unscaled) > mostDigits || scale < -mostDigits || scale > mostDigits {
		return "", errors.New("the decimal has no digits, or too many")
	}
	n, sign := new(big.Int).SetBytes(unscaled), ""
	if unscaled[0] >= 0x80 {
		n, sign = n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))), n), "-"
	}
	text := n.String()
	if scale <= 0 {
		return sign + text + strings.Repeat("0", -scale), nil
	}
	text = strings.Repeat("0", max(0, scale+1-len(text))) + text
	return sign + text[:len(text)-scale] + "." + text[len(text)-scale:], nil
}

func bytesDecoder(encoding Encoding) decoder {
	return func(text string, quoted bool) (string, error) {
		if !quoted {
			return "", errors.New("bytes must be in a string")
		}
		if encoding == BytesHex {
			return text, nil
		}
		alphabet := base64.StdEncoding
		if strings.ContainsAny(text, "-_") {
			alphabet = base64.URLEncoding
		}
		value, err := alphabet.DecodeString(text)
		if _, notHex := hex.DecodeString(text); encoding == "" && notHex == nil && text != "" {
			return "", fmt.Errorf("%w: it may be bytes-base64 or bytes-hex", ErrEventEncoding)
		}
		if err != nil {
			return "", errNotBase64
		}
		return hex.EncodeToString(value), nil
	}
}
