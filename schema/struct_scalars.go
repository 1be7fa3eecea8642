package schema

import (
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/iceberg-go"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/lakekit/lakekit/internal/column"
)

// bindScalar returns the codec between a Go type and a primitive column, or the
// zero codec if they do not go together.
func bindScalar(t reflect.Type, to target) codec {
	switch k := KindOf(to.Type); {
	case isTime(t) && k == KindDate:
		return timeCodec[int32](to)
	case isTime(t) && k.IsTimestamp():
		return timeCodec[int64](to)
	case isTime(t) && k != KindString:
	case t == reflect.TypeFor[time.Duration]() && k == KindTime:
		return durationCodec(to)
	case isDecimal(t) && k == KindDecimal:
		return decimalCodec(to)
	case t.Kind() == reflect.String:
		return stringCodec(to)
	case hasText(t) && (k == KindString || t.Kind() == reflect.Struct && !isRaw(k)):
		return textCodec(t, to)
	case isBytes(t):
		return bytesCodec(t, to)
	case t.Kind() == reflect.Bool && k == KindBoolean:
		return boolCodec()
	case isNumber(k):
		return numberCodec(t, to)
	}
	return codec{}
}

func numberCodec(t reflect.Type, to target) codec {
	types := arrow.PrimitiveTypes
	signed := t.Kind() >= reflect.Int && t.Kind() <= reflect.Int64
	unsigned := t.Kind() >= reflect.Uint && t.Kind() <= reflect.Uint64
	switch {
	case t.Kind() == reflect.Float32:
		return copyCodec[float32](types.Float32, Float)
	case t.Kind() == reflect.Float64:
		return copyCodec[float64](types.Float64, Double)
	case signed && t.Size() == 8:
		return copyCodec[int64](types.Int64, Long)
	case signed && t.Size() == 4:
		return copyCodec[int32](types.Int32, Int)
	case signed && t.Size() == 2:
		return narrowCodec[int16](types.Int16, t, to)
	case signed:
		return narrowCodec[int8](types.Int8, t, to)
	case unsigned && t.Size() == 8:
		return uint64Codec(t, to)
	case unsigned && t.Size() == 4:
		return narrowCodec[uint32](types.Uint32, t, to)
	case unsigned && t.Size() == 2:
		return narrowCodec[uint16](types.Uint16, t, to)
	case unsigned:
		return narrowCodec[uint8](types.Uint8, t, to)
	}
	return codec{}
}

// gatherFixed returns the gather function for cells of one width. Fill sets the
// cells, which are zero, from the places, and may stop at one that is bad.
func gatherFixed[Cell arrow.FixedWidthType](as arrow.DataType, fill func(cells []Cell, at places, from int) error) func(int) gatherer {
	return func(capacity int) gatherer {
		cells := pooled[Cell](capacity)
		return gatherer{
			add: func(at places) error {
				from := len(cells)
				cells = slices.Grow(cells, len(at.pointers))[:from+len(at.pointers)]
				clear(cells[from:])
				return fill(cells[from:], at, from)
			},
			finish: func() arrow.Array { return column.NewPooled(as, len(cells), unsafecast.Slice[byte](cells)) },
		}
	}
}

// pooled returns an empty slice with room for n cells of any content.
func pooled[Cell arrow.FixedWidthType](n int) []Cell {
	return unsafecast.Slice[Cell](column.Block(n * int(unsafe.Sizeof(*new(Cell)))))
}

// gatherEach is gatherFixed with a function from one Go value to its cell.
func gatherEach[Go any, Cell arrow.FixedWidthType](to target, convert func(*Go) (Cell, error)) func(int) gatherer {
	return gatherFixed(ArrowType(to.Type), func(cells []Cell, at places, from int) (err error) {
		for i, p := range at.pointers {
			if p == nil {
				continue
			}
			if cells[i], err = convert(valueAt[Go](at, p)); err != nil {
				return to.errorAt(from+i, err)
			}
		}
		return nil
	})
}

// scatterEach returns the scatter function that stores each cell by a call.
func scatterEach[Go any, Cell arrow.FixedWidthType](to target, store func(*Go, Cell) error) func(arrow.Array) scatterer {
	return func(arr arrow.Array) scatterer {
		cells := column.Values[Cell](arr)
		return func(at places, from int) error {
			for i, p := range at.pointers {
				if p == nil {
					continue
				}
				if err := store(valueAt[Go](at, p), cells[from+i]); err != nil {
					return to.errorAt(from+i, err)
				}
			}
			return nil
		}
	}
}

// copyCodec is for numbers that Go and Arrow store alike.
func copyCodec[T arrow.FixedWidthType](as arrow.DataType, readAs Type) codec {
	return codec{
		readAs: readAs,
		gather: gatherFixed(as, func(cells []T, at places, _ int) error {
			for i, p := range at.pointers {
				if p != nil {
					cells[i] = *valueAt[T](at, p)
				}
			}
			return nil
		}),
		scatter: func(arr arrow.Array) scatterer {
			all := column.Values[T](arr)
			return func(at places, from int) error {
				cells := all[from:][:len(at.pointers)]
				for i, p := range at.pointers {
					if p != nil {
						*valueAt[T](at, p) = cells[i]
					}
				}
				return nil
			}
		},
	}
}

func notInGoType(value fmt.Stringer, t reflect.Type) error {
	return fmt.Errorf("%s does not fit Go type %s", value, t)
}

// narrowCodec is for the integers that Iceberg has no type of the same range for.
func narrowCodec[T arrow.IntType | arrow.UintType](as arrow.DataType, t reflect.Type, to target) codec {
	c := copyCodec[T](as, Long)
	c.scatter = scatterEach(to, func(field *T, n int64) error {
		if *field = T(n); int64(*field) != n || (*field < 0) != (n < 0) {
			return notInGoType(NewDecimal(n, 0), t)
		}
		return nil
	})
	return c
}

func uint64Codec(t reflect.Type, to target) codec {
	c := narrowCodec[uint64](arrow.PrimitiveTypes.Uint64, t, to)
	if KindOf(to.Type) == KindDecimal { // the one type that holds them all
		c.readAs = iceberg.DecimalTypeOf(uint64Digits, 0)
		c.scatter = scatterEach(to, func(field *uint64, n decimal128.Num) error {
			if *field = n.LowBits(); n.HighBits() != 0 {
				return notInGoType(Decimal{Unscaled: n}, t)
			}
			return nil
		})
	}
	return c
}

func decimalCodec(to target) codec {
	t := to.Type.(DecimalType)
	return codec{
		readAs: t,
		gather: gatherEach(to, func(d *Decimal) (decimal128.Num, error) { return d.fit(t) }),
		scatter: scatterEach(to, func(d *Decimal, n decimal128.Num) error {
			*d = Decimal{n, t.Scale()}
			return nil
		}),
	}
}

func timeCodec[Cell int32 | int64](to target) codec {
	k := KindOf(to.Type)
	return codec{
		readAs: to.Type,
		gather: gatherEach(to, func(at *time.Time) (Cell, error) {
			n, err := timeToTicks(k, *at)
			if err != nil {
				return 0, to.misfit(at.Format(time.RFC3339Nano), err)
			}
			return Cell(n), nil
		}),
		scatter: scatterEach(to, func(at *time.Time, n Cell) error {
			*at = ticksToTime(k, int64(n))
			return nil
		}),
	}
}

func durationCodec(to target) codec {
	return codec{
		readAs: Time,
		gather: gatherEach(to, func(d *time.Duration) (int64, error) {
			if *d < 0 || *d >= secondsPerDay*time.Second {
				return 0, to.misfit(d.String(), fmt.Errorf(`%w; a length of time needs a long column`, errNotTimeOfDay))
			}
			return d.Microseconds(), nil
		}),
		scatter: scatterEach(to, func(d *time.Duration, micros int64) error {
			*d = time.Duration(micros) * time.Microsecond
			return nil
		}),
	}
}

func boolCodec() codec {
	return codec{
		readAs: Boolean,
		gather: func(capacity int) gatherer {
			cells := newBitList(capacity)
			return gatherer{
				add: func(at places) error {
					bits, first := cells.grow(len(at.pointers))
					for i, p := range at.pointers {
						if p != nil {
							setBit(bits, first+uint(i), *valueAt[bool](at, p))
						}
					}
					return nil
				},
				finish: func() arrow.Array { return column.New(ArrowType(Boolean), cells.length, 0, [][]byte{nil, cells.bits}) },
			}
		},
		scatter: func(arr arrow.Array) scatterer {
			cells := arr.(*array.Boolean)
			return func(at places, from int) error {
				for i, p := range at.pointers {
					if p != nil {
						*valueAt[bool](at, p) = cells.Value(from + i)
					}
				}
				return nil
			}
		},
	}
}
