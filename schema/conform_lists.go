package schema

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/lakekit/lakekit/internal/column"
)

// maxOffset is the most bytes or elements that one canonical array holds.
const maxOffset = math.MaxInt32

// selection is the cells of a child array that its parent uses.
type selection struct {
	start, length int      // the stretch that holds them all
	used          validity // within the stretch
	picks         []int32  // within the stretch, in order; nil if that is each cell once
}

// lists conforms lists of any layout, and maps.
func (c conformer) lists(arr array.ListLike, to target, v validity) (arrow.Array, error) {
	offsets, chosen, err := selectElements(arr, to, v)
	if err != nil {
		return nil, err
	}
	t, children := ArrowType(to.Type), Children(to.Type)
	var elements arrow.Array
	if mapType, ok := t.(*arrow.MapType); ok {
		elements, err = c.entries(arr.ListValues().(*array.Struct), chosen, to, mapType)
	} else {
		elements, err = c.selected(arr.ListValues(), chosen, to.child(children[0]))
	}
	if err != nil {
		return nil, inParentRow(err, listOf(offsets))
	}
	defer elements.Release()
	return column.New(t, arr.Len(), v.nulls, [][]byte{v.bits, arrow.GetBytes(offsets)}, elements), nil
}

// entries conforms the chosen pairs of key and value, whatever their names.
func (c conformer) entries(pairs *array.Struct, chosen selection, to target, t *arrow.MapType) (arrow.Array, error) {
	halves := make([]arrow.Array, 2)
	defer releaseArrays(halves)
	for i, f := range Children(to.Type) {
		var err error
		if halves[i], err = c.selected(pairs.Field(i), chosen, to.child(f)); err != nil {
			return nil, err
		}
	}
	for i := 0; i < halves[0].Len() && pairs.NullN() > 0; i++ {
		position := i
		if chosen.picks != nil {
			position = int(chosen.picks[i])
		}
		if pairs.IsNull(chosen.start + position) {
			return nil, to.errorAt(i, errors.New("an entry of the map is null"))
		}
	}
	return column.New(t.Elem(), halves[0].Len(), 0, [][]byte{nil}, halves...), nil
}

// selectElements returns the elements of the lists that are not null, and the
// offsets that those lists have once the elements lie side by side.
func selectElements(arr array.ListLike, to target, v validity) ([]int32, selection, error) {
	offsets := make([]int32, arr.Len()+1)
	var least, most, total int64
	inOrder := true
	for i := range arr.Len() {
		if start, end := arr.ValueOffsets(i); v.has(i) && start < end {
			if total == 0 {
				least, most = start, start
			}
			inOrder = inOrder && start == most
			least, most, total = min(least, start), max(most, end), total+end-start
			if total > maxOffset || most-least > maxOffset {
				return nil, selection{}, to.errorAt(i, errTooLarge)
			}
		}
		offsets[i+1] = int32(total)
	}
	chosen := selection{start: int(least), length: int(most - least)}
	if !inOrder {
		used := newBits(chosen.length)
		chosen.picks = make([]int32, 0, total)
		for i := range arr.Len() {
			for at, end := arr.ValueOffsets(i); v.has(i) && at < end; at++ {
				chosen.picks = append(chosen.picks, int32(at-least))
				bitutil.SetBit(used, int(at-least))
			}
		}
		chosen.used = validityOfBits(used, chosen.length)
	}
	return offsets, chosen, nil
}

// selected conforms the chosen cells of arr. The row of an error counts in them.
func (c conformer) selected(arr arrow.Array, chosen selection, to target) (arrow.Array, error) {
	stretch, err := c.member(arr, chosen.start, chosen.length, to, chosen.used)
	if chosen.picks == nil {
		return stretch, err
	}
	if err != nil {
		return nil, inParentRow(err, func(position int) int { return slices.Index(chosen.picks, int32(position)) })
	}
	defer stretch.Release()
	if k := KindOf(to.Type); k == KindString || k == KindBinary {
		offsets, size := column.Offsets(stretch), 0
		for i, pick := range chosen.picks {
			if size += int(offsets[pick+1] - offsets[pick]); size > maxOffset {
				return nil, to.errorAt(i, errTooLarge)
			}
		}
	}
	return column.Take(stretch, chosen.picks), nil
}

// lookUp conforms n cells that are indexes into values. Each value that is used
// is converted once.
func (c conformer) lookUp(values arrow.Array, indexOf func(row int) int, n int, to target, v validity) (arrow.Array, error) {
	picks, used, first := make([]int32, n), newBits(values.Len()), -1
	for row := range picks {
		if !v.has(row) {
			continue
		}
		index := indexOf(row)
		if index < 0 || index >= min(values.Len(), maxOffset) {
			return nil, to.errorAt(row, fmt.Errorf("its dictionary has no entry %d", index))
		}
		if picks[row] = int32(index); first < 0 {
			first = row
		}
		bitutil.SetBit(used, index)
	}
	if first < 0 {
		return column.Repeat(ArrowType(to.Type), nil, n), nil
	}
	// A null row borrows a value that is in use, so it needs none of its own.
	for row := 0; row < n && v.nulls > 0; row++ {
		if !v.has(row) {
			picks[row] = picks[first]
		}
	}
	to.Required = false // that is for the caller to judge, row by row
	out, err := c.selected(values, selection{length: values.Len(), used: validityOfBits(used, values.Len()), picks: picks}, to)
	if err != nil {
		return nil, inParentRow(err, func(row int) int { return max(row, first) })
	}
	defer out.Release()
	return relabel(out, out.DataType(), v.and(out)), nil
}
