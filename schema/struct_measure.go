package schema

import (
	"math"
	"reflect"
	"time"
	"unicode/utf8"
	"unsafe"
)

// Measure returns about how many bytes rows take in a batch, if it is plain that
// they fit. It costs nanoseconds a row, where a call of [Encoder.Encode] costs
// microseconds however few its rows.
//
// If plain is false, only Encode can tell. That is so for values that need
// converting, such as a string for a UUID, and for times outside the years 1 to 9999.
func (e *Encoder[T]) Measure(rows []T) (bytes int64, plain bool) {
	for i := range rows {
		size := e.rows.measure(unsafe.Pointer(&rows[i]))
		if size == doubtful {
			return 0, false
		}
		bytes += int64(size)
	}
	return bytes, true
}

// A measurer returns the size of the Go value at p, or doubtful. It never refuses
// a value: the rules for that are the conformer's.
type measurer func(p unsafe.Pointer) int

const (
	doubtful   = -1
	offsetSize = 4

	year1, year10000 = -62135596800, 253402300800 // in Unix seconds
)

func sizeIf(plain bool, size int) int {
	if plain {
		return size
	}
	return doubtful
}

func measureScalar(t reflect.Type, to target) measurer {
	k, size := KindOf(to.Type), int(t.Size())
	switch signed := reflect.Zero(t).CanInt(); {
	case isTime(t) && k != KindString:
		return func(p unsafe.Pointer) int {
			at := *(*time.Time)(p)
			_, err := timeToTicks(k, at)
			return sizeIf(err == nil && at.Unix() >= year1 && at.Unix() < year10000, 8)
		}
	case isDecimal(t) && k == KindDecimal:
		column := to.Type.(DecimalType)
		return func(p unsafe.Pointer) int {
			_, err := (*Decimal)(p).fit(column)
			return sizeIf(err == nil, 16)
		}
	case t.Kind() == reflect.String && (k == KindString || k == KindBinary),
		t.Kind() == reflect.Slice && isBytes(t) && k == KindBinary:
		return func(p unsafe.Pointer) int {
			text := *(*string)(p) // a slice starts as a string does
			return sizeIf(k == KindBinary || utf8.ValidString(text), offsetSize+len(text))
		}
	case signed && size == 8 && k == KindInt:
		return func(p unsafe.Pointer) int {
			n := *(*int64)(p)
			return sizeIf(n >= math.MinInt32 && n <= math.MaxInt32, size)
		}
	default:
		size = sizeIf(alwaysFits(t, k), size)
		return func(unsafe.Pointer) int { return size }
	}
}

// alwaysFits tells whether a column takes every value of a Go type that binds to it.
func alwaysFits(t reflect.Type, k Kind) bool {
	switch t.Kind() {
	case reflect.Bool:
		return k == KindBoolean
	case reflect.Int8, reflect.Int16, reflect.Int32, reflect.Uint8, reflect.Uint16:
		return k == KindInt || k == KindLong
	case reflect.Int, reflect.Int64, reflect.Uint32:
		return k == KindLong
	case reflect.Float32:
		return k == KindFloat
	case reflect.Float64:
		return k == KindDouble
	case reflect.Array:
		return k == KindUUID || isRaw(k)
	}
	return false
}

// nullSize allows for the room that a null keeps in its arrays.
func nullSize(held reflect.Type, to target) int {
	isRow := to.fullName == ""
	return sizeIf(!to.Required && !isRow, int(held.Size()))
}

func measurePointer(value measurer, held reflect.Type, to target) measurer {
	null := nullSize(held, to)
	return func(p unsafe.Pointer) int {
		if p = *(*unsafe.Pointer)(p); p == nil {
			return null
		}
		return value(p)
	}
}

func measureFlagged(value measurer, flag uintptr, held reflect.Type, to target) measurer {
	null := nullSize(held, to)
	return func(p unsafe.Pointer) int {
		if !*(*bool)(unsafe.Add(p, flag)) {
			return null
		}
		return value(p)
	}
}

func measureStruct(members []goField, children []codec) measurer {
	return func(p unsafe.Pointer) (total int) {
		for i := range children {
			size := children[i].measure(unsafe.Add(p, members[i].offset))
			if size == doubtful {
				return doubtful
			}
			total += size
		}
		return total
	}
}

// measureLists takes the arguments of gatherLists.
func measureLists(children []codec, open func(contents [][]unsafe.Pointer, collection unsafe.Pointer)) measurer {
	return func(collection unsafe.Pointer) int {
		contents, total := make([][]unsafe.Pointer, len(children)), offsetSize
		open(contents, collection)
		for i := range children {
			for _, p := range contents[i] {
				size := children[i].measure(p)
				if size == doubtful {
					return doubtful
				}
				total += size
			}
		}
		return total
	}
}
