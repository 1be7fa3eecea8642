package partition_test

import (
	"bytes"
	"errors"
	"math"
	"testing"

	"github.com/apache/iceberg-go"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

func apply(transform, typeName, text string) (schema.Value, error) {
	source := must(schema.ParseType(typeName))
	return partition.Apply(must(iceberg.ParseTransform(transform)), source, must(schema.TextParser(source, nil)(nil, text)))
}

// The hashes are those of appendix B of the Iceberg table specification.
func TestBucketsUseTheSpecifiedHashes(t *testing.T) {
	for _, c := range []struct {
		typeName, text string
		hash           int32
	}{
		{"int", "34", 2017239379},
		{"long", "34", 2017239379},
		{"decimal(9,2)", "14.20", -500754589},
		{"date", "2017-11-16", -653330422},
		{"time", "22:31:08", -662762989},
		{"timestamp", "2017-11-16T22:31:08.000001", -1207196810},
		{"timestamptz", "2017-11-16T14:31:08-08:00", -2047944441},
		{"timestamp_ns", "2017-11-16T22:31:08.000001001", -1207196810},
		{"timestamptz_ns", "2017-11-16T14:31:08-08:00", -2047944441},
		{"string", "iceberg", 1210000089},
		{"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
		{"fixed(4)", "00010203", -188683207},
		{"binary", "00010203", -188683207},
	} {
		if got := must(apply("bucket[2147483647]", c.typeName, c.text)).Int(); got != int64(c.hash&math.MaxInt32) {
			t.Errorf("%s %s: got %d", c.typeName, c.text, got)
		}
	}
}

func TestTransformsRoundDown(t *testing.T) {
	for _, unit := range []string{"hour", "day", "month", "year"} {
		for _, typeName := range []string{"timestamptz", "timestamptz_ns"} {
			if got := must(apply(unit, typeName, "1969-12-31T23:30Z")); got.Int() != -1 || len(got) != 4 {
				t.Errorf("%s of a %s: got %v", unit, typeName, got)
			}
		}
	}
	for _, c := range [][4]string{
		{"truncate[10]", "int", "-3", "-10"},
		{"truncate[2]", "int", "-2147483648", "-2147483648"},
		{"truncate[10]", "long", "9223372036854775807", "9223372036854775800"},
		{"truncate[50]", "decimal(9,2)", "-10.65", "-11.00"},
		{"truncate[2]", "string", "é😀x", "é😀"},
		{"truncate[2]", "string", "", ""},
		{"truncate[2]", "binary", "c3a9ff", "c3a9"},
		{"year", "date", "0001-01-01", "0001"},
		{"month", "date", "1969-02-28", "1969-02"},
		{"hour", "timestamp", "2026-07-25 10:59", "2026-07-25-10"},
		{"void", "int", "1", "null"},
	} {
		got := partition.FormatValue(must(iceberg.ParseTransform(c[0])), must(schema.ParseType(c[1])), must(apply(c[0], c[1], c[2])))
		if got != c[3] {
			t.Errorf("%v: got %s", c, got)
		}
	}
}

func TestAResultThatWouldWrapIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"truncate[10]", "int", "-2147483648"},
		{"truncate[10]", "long", "-9223372036854775808"},
		{"truncate[10]", "decimal(3,2)", "-9.99"},
		{"hour", "timestamp", "290000-01-01"},
	} {
		if got, err := apply(c[0], c[1], c[2]); !errors.Is(err, partition.ErrOverflow) {
			t.Errorf("%v: got %v, %v", c, got, err)
		}
	}
}

func TestTransformsAgreeWithIcebergGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := randrows.Primitive().Draw(t, "type")
		for _, v := range rapid.SliceOfN(randrows.Value(source), 20, 20).Draw(t, "values") {
			literal := must(iceberg.LiteralFromBytes(source, v))
			for _, name := range []string{"identity", "bucket[7]", "bucket[1000]", "truncate[3]", "truncate[1000]", "year", "month", "day", "hour"} {
				transform := must(iceberg.ParseTransform(name))
				got, err := partition.Apply(transform, source, v)
				if errors.Is(err, partition.ErrOverflow) { // where iceberg-go wraps
					continue
				}
				if (err == nil) != transform.CanTransform(source) {
					t.Fatalf("%s of %v gave %v", name, source, err)
				}
				if err != nil {
					continue
				}
				want := transform.Apply(iceberg.Optional[iceberg.Literal]{Valid: true, Val: literal}).Val
				if !bytes.Equal(got, must(want.MarshalBinary())) || got == nil {
					t.Fatalf("%s of %v: got %v, want %v", name, literal, got, want)
				}
			}
		}
	})
}
