package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Size returns about how many bytes a copy of the rows of arr between from and to takes.
func Size(arr arrow.Array, from, to int) int {
	n := (to - from + 7) / 8
	switch arr := arr.(type) {
	case *array.Struct:
		for i := range arr.NumField() {
			n += Size(arr.Field(i), from, to)
		}
		return n
	case array.ListLike:
		offsets := Offsets(arr)
		return n + 4*(to-from) + Size(arr.ListValues(), int(offsets[from]), int(offsets[to]))
	}
	l, width := layoutOf(arr.DataType())
	if l == variable {
		offsets := Offsets(arr)
		return n + 4*(to-from) + int(offsets[to]-offsets[from])
	}
	return n + width*(to-from)
}
