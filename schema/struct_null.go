package schema

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/column"
)

// holder is a Go type that holds a value or null. Both functions replace the
// addresses of holders, in place, by those of their values, and skip nil.
type holder struct {
	open func(pointers []unsafe.Pointer) // gives nil for null
	fill func(pointers []unsafe.Pointer) // makes each holder not null
}

func pointerHolder(to reflect.Type) holder {
	values := reflect.SliceOf(to)
	return holder{
		open: func(pointers []unsafe.Pointer) {
			for i, p := range pointers {
				if p != nil {
					pointers[i] = *(*unsafe.Pointer)(p)
				}
			}
		},
		fill: func(pointers []unsafe.Pointer) {
			n := 0
			for _, p := range pointers {
				if p != nil {
					n++
				}
			}
			first, size, used := reflect.MakeSlice(values, n, n).UnsafePointer(), to.Size(), uintptr(0)
			for i, p := range pointers {
				if p != nil {
					value := unsafe.Add(first, used)
					pointers[i], *(*unsafe.Pointer)(p), used = value, value, used+size
				}
			}
		},
	}
}

// flagHolder is for a struct that starts with its value, and has a Valid flag.
func flagHolder(flag uintptr) holder {
	return holder{
		open: func(pointers []unsafe.Pointer) {
			for i, p := range pointers {
				if p != nil && !*(*bool)(unsafe.Add(p, flag)) {
					pointers[i] = nil
				}
			}
		},
		fill: func(pointers []unsafe.Pointer) {
			for _, p := range pointers {
				if p != nil {
					*(*bool)(unsafe.Add(p, flag)) = true
				}
			}
		},
	}
}

// nilHolder is for a slice or a map, whose first word is nil if it is.
func nilHolder() holder {
	return holder{
		open: func(pointers []unsafe.Pointer) {
			for i, p := range pointers {
				if p != nil && *(*unsafe.Pointer)(p) == nil {
					pointers[i] = nil
				}
			}
		},
		fill: func([]unsafe.Pointer) {},
	}
}

// orNull returns the codec of a holder of c's values.
func orNull(c codec, h holder) codec {
	gather, scatter := c.gather, c.scatter
	c.nullable = true
	c.gather = func(capacity int) gatherer {
		values, present := gather(capacity), newBitList(capacity)
		var pointers []unsafe.Pointer
		return gatherer{
			add: func(at places) error {
				pointers = at.addresses(pointers)
				h.open(pointers)
				present.addPresent(pointers)
				return values.add(places{pointers: pointers})
			},
			finish: func() arrow.Array {
				arr := values.finish()
				defer arr.Release()
				return relabel(arr, arr.DataType(), validityOfBits(present.bits, present.length))
			},
		}
	}
	c.scatter = func(arr arrow.Array) scatterer {
		store := scatter(arr)
		var pointers []unsafe.Pointer
		return func(at places, from int) error {
			pointers = slices.Grow(pointers[:0], len(at.pointers))[:len(at.pointers)]
			clear(pointers)
			for start, end := range column.ValidRuns(arr, from, from+len(pointers)) {
				for i := start - from; i < end-from; i++ {
					if p := at.pointers[i]; p != nil {
						pointers[i] = unsafe.Add(p, at.offset)
					}
				}
			}
			h.fill(pointers)
			return store(places{pointers: pointers}, from)
		}
	}
	return c
}

// addresses returns the places as plain pointers, in the memory of room.
func (at places) addresses(room []unsafe.Pointer) []unsafe.Pointer {
	room = append(room[:0], at.pointers...)
	for i, p := range room {
		if p != nil {
			room[i] = unsafe.Add(p, at.offset)
		}
	}
	return room
}

type bitList struct {
	bits   []byte
	length int
}

func newBitList(capacity int) *bitList { return &bitList{bits: make([]byte, 0, capacity/8+1)} }

// addPresent appends a bit for each pointer: whether it is not nil.
func (l *bitList) addPresent(pointers []unsafe.Pointer) {
	bits, at := l.grow(len(pointers))
	for i, p := range pointers {
		setBit(bits, at+uint(i), p != nil)
	}
}

// grow adds n bits that are not set, and returns the number of the first.
func (l *bitList) grow(n int) (bits []byte, first uint) {
	l.length += n
	l.bits = append(l.bits, make([]byte, (l.length+7)/8-len(l.bits))...)
	return l.bits, uint(l.length - n)
}

// setBit compiles to no branch on set, which the processor would miss.
func setBit(bits []byte, at uint, set bool) {
	var bit byte
	if set {
		bit = 1
	}
	bits[at/8] |= bit << (at % 8)
}
