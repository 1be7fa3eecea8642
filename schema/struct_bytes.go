package schema

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/lakekit/lakekit/internal/column"
)

// isRaw reports whether a kind's values are bytes with no meaning of their own.
func isRaw(k Kind) bool { return k == KindBinary || k == KindFixed }

// stringCodec is for a Go string, which holds the bytes of a binary or a fixed,
// and the text of any other type.
func stringCodec(to target) codec {
	raw, as := isRaw(KindOf(to.Type)), ArrowType(String)
	if raw {
		as = ArrowType(Binary)
	}
	return codec{
		readAs: to.Type,
		gather: gatherBytes(to, as, addStrings),
		scatter: func(arr arrow.Array) scatterer {
			offsets, data := copyCells(arr, to.Type, raw)
			text := unsafe.String(unsafe.SliceData(data), len(data))
			return func(at places, from int) error {
				first, ends := offsets[0], offsets[from+1:][:len(at.pointers)]
				start := offsets[from] - first
				for i, p := range at.pointers {
					end := ends[i] - first
					if p != nil {
						*valueAt[string](at, p) = text[start:end]
					}
					start = end
				}
				return nil
			}
		},
	}
}

// bytesCodec is for a slice or an array of bytes.
func bytesCodec(t reflect.Type, to target) codec {
	k := KindOf(to.Type)
	fixed, isFixed := ArrowType(to.Type).(*arrow.FixedSizeBinaryType)
	switch {
	case t.Kind() == reflect.Slice && (isFixed || k == KindBinary || k == KindString):
		return codec{
			readAs: to.Type,
			gather: gatherBytes(to, ArrowType(Binary), addStrings), // a slice starts as a string does
			scatter: scatterBytes(to, true, func(field unsafe.Pointer, cell []byte) error {
				*(*[]byte)(field) = cell
				return nil
			}),
		}
	case t.Kind() == reflect.Array && (k == KindBinary || isFixed && fixed.ByteWidth == t.Len()):
		return byteArrayCodec(t.Len())
	}
	return codec{}
}

func byteArrayCodec(width int) codec {
	readAs := iceberg.FixedTypeOf(width)
	return codec{
		readAs: readAs,
		gather: func(capacity int) gatherer {
			data := make([]byte, 0, capacity*width)
			return gatherer{
				add: func(at places) error {
					for _, p := range at.pointers {
						if p == nil {
							data = append(data, make([]byte, width)...)
						} else {
							data = append(data, unsafe.Slice(valueAt[byte](at, p), width)...)
						}
					}
					return nil
				},
				finish: func() arrow.Array { return column.New(ArrowType(readAs), len(data)/width, 0, [][]byte{nil, data}) },
			}
		},
		scatter: func(arr arrow.Array) scatterer {
			cells := column.NewCells(arr)
			return func(at places, from int) error {
				for i, p := range at.pointers {
					if p != nil {
						copy(unsafe.Slice(valueAt[byte](at, p), width), cells.At(from+i))
					}
				}
				return nil
			}
		},
	}
}

// textCodec is for a type with MarshalText and UnmarshalText methods.
func textCodec(t reflect.Type, to target) codec {
	methods := func(field unsafe.Pointer) textual { return reflect.NewAt(t, field).Interface().(textual) }
	return codec{
		readAs: to.Type,
		gather: gatherBytes(to, ArrowType(String), func(list *byteStrings, at places) error {
			for _, p := range at.pointers {
				if p != nil {
					text, err := methods(unsafe.Add(p, at.offset)).MarshalText()
					if err != nil {
						return err
					}
					list.data = append(list.data, text...)
				}
				list.offsets = append(list.offsets, int32(len(list.data)))
			}
			return nil
		}),
		scatter: scatterBytes(to, false, func(field unsafe.Pointer, cell []byte) error { return methods(field).UnmarshalText(cell) }),
	}
}

type byteStrings struct {
	offsets []int32
	data    []byte
}

// addStrings measures first, so that the data grows only once, and from the pool.
func addStrings(list *byteStrings, at places) error {
	before, size := len(list.offsets), len(list.data)
	list.offsets = slices.Grow(list.offsets, len(at.pointers))[:before+len(at.pointers)]
	ends := list.offsets[before:]
	for i, p := range at.pointers {
		if p != nil {
			size += len(*valueAt[string](at, p))
		}
		ends[i] = int32(size)
	}
	start := len(list.data)
	if size > cap(list.data) {
		list.moveTo(max(size, 2*start))
	}
	data := list.data[:size]
	for _, p := range at.pointers {
		if p != nil {
			start += copy(data[start:], *valueAt[string](at, p))
		}
	}
	list.data = data
	return nil
}

// moveTo gives the data a pooled block of the given size.
func (list *byteStrings) moveTo(size int) {
	outgrown := list.data
	list.data = append(column.Block(size), outgrown...)
	column.Recycle(outgrown)
}

// gatherBytes returns the gather function for cells of any length. Add appends a
// cell for each place, or stops at the one that is bad.
func gatherBytes(to target, as arrow.DataType, add func(*byteStrings, places) error) func(int) gatherer {
	const mostGuessed = 64 << 20
	return func(capacity int) gatherer {
		list := &byteStrings{offsets: append(pooled[int32](capacity+1), 0)}
		return gatherer{
			add: func(at places) error {
				if done := len(list.offsets) - 1; done > 0 && done < capacity {
					// Make room for the other cells at once, guessing from those so far.
					if guess := min(len(list.data)*(capacity-done)/done, mostGuessed); cap(list.data)-len(list.data) < guess*7/8 {
						list.moveTo(len(list.data) + guess*9/8)
					}
				}
				err := add(list, at)
				if err == nil && len(list.data) > maxOffset {
					return to.errorAt(len(list.offsets)-2, errTooLarge)
				}
				if err != nil {
					return to.errorAt(len(list.offsets)-1, err)
				}
				return nil
			},
			finish: func() arrow.Array {
				return column.NewPooled(as, len(list.offsets)-1, unsafecast.Slice[byte](list.offsets), list.data)
			},
		}
	}
}

// scatterBytes returns the scatter function that hands each cell to store, which
// may keep it.
func scatterBytes(to target, raw bool, store func(field unsafe.Pointer, cell []byte) error) func(arrow.Array) scatterer {
	return func(arr arrow.Array) scatterer {
		offsets, data := copyCells(arr, to.Type, raw)
		return func(at places, from int) error {
			for i, p := range at.pointers {
				if p == nil {
					continue
				}
				start, end := offsets[from+i]-offsets[0], offsets[from+i+1]-offsets[0]
				if err := store(unsafe.Add(p, at.offset), data[start:end:end]); err != nil {
					return to.errorAt(from+i, err)
				}
			}
			return nil
		}
	}
}

// copyCells returns the bytes or the text of arr's cells in new memory, which
// starts at the first offset and is not nil.
func copyCells(arr arrow.Array, t Type, raw bool) (offsets []int32, data []byte) {
	data = []byte{}
	if k := KindOf(t); k == KindString || k == KindBinary {
		offsets = column.Offsets(arr)
		return offsets, append(data, column.Bytes(arr)[offsets[0]:offsets[arr.Len()]]...)
	}
	offsets = make([]int32, arr.Len()+1)
	cells := column.NewCells(arr)
	for i := range arr.Len() {
		if v := cells.At(i); raw {
			data = append(data, v...)
		} else if v != nil {
			data = AppendText(data, t, v, nil)
		}
		offsets[i+1] = int32(len(data))
	}
	return offsets, data
}
