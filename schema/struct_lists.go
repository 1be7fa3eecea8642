package schema

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/column"
)

// anySlice stands for a slice of any type, to get or set its start and length.
type anySlice = []byte

// appendAddresses appends those of n values that lie side by side.
func appendAddresses(dst []unsafe.Pointer, first unsafe.Pointer, n int, size uintptr) []unsafe.Pointer {
	for i := range uintptr(n) {
		dst = append(dst, unsafe.Add(first, i*size))
	}
	return dst
}

// allocate returns n zero values of type t and their addresses.
func allocate(t reflect.Type, n int) (reflect.Value, places) {
	values := reflect.MakeSlice(reflect.SliceOf(t), n, n)
	return values, places{pointers: appendAddresses(make([]unsafe.Pointer, 0, n), values.UnsafePointer(), n, t.Size())}
}

// gatherLists returns the gatherer of lists or maps. Open appends the addresses of
// one collection's contents, a list of them for each child.
func gatherLists(to target, children []codec, capacity int, open func(contents [][]unsafe.Pointer, collection unsafe.Pointer)) gatherer {
	offsets := make([]int32, 1, capacity+1)
	gatherers, contents := make([]gatherer, len(children)), make([][]unsafe.Pointer, len(children))
	for i, child := range children {
		gatherers[i] = child.gather(capacity)
	}
	add := func(at places) error {
		before := int(offsets[len(offsets)-1])
		for _, p := range at.pointers {
			if p != nil {
				open(contents, unsafe.Add(p, at.offset))
			}
			if before+len(contents[0]) > maxOffset {
				return to.errorAt(len(offsets)-1, errTooLarge)
			}
			offsets = append(offsets, int32(before+len(contents[0])))
		}
		for i, g := range gatherers {
			if err := g.add(places{pointers: contents[i]}); err != nil {
				return inParentRow(err, listOf(offsets))
			}
			contents[i] = contents[i][:0]
		}
		return nil
	}
	return gatherer{add, func() arrow.Array {
		var elements arrow.Array
		if len(gatherers) == 1 {
			elements = gatherers[0].finish()
		} else {
			elements = finishStruct(Children(to.Type), gatherers)
		}
		defer elements.Release()
		return column.New(arrow.ListOf(elements.DataType()), len(offsets)-1, 0, [][]byte{nil, arrow.GetBytes(offsets)}, elements)
	}}
}

func (b binder) bindList(t reflect.Type, to target) (codec, error) {
	fields := Children(to.Type)
	element, err := b.bind(t.Elem(), to.child(fields[0]))
	if err != nil {
		return codec{}, err
	}
	c, size := nestedCodec(to.Type, fields, []codec{element}), t.Elem().Size()
	open := func(contents [][]unsafe.Pointer, list unsafe.Pointer) {
		elements := *(*anySlice)(list)
		contents[0] = appendAddresses(contents[0], unsafe.Pointer(unsafe.SliceData(elements)), len(elements), size)
	}
	prepare := prepareSlices
	if t.Kind() == reflect.Array {
		prepare = prepareArrays
		open = func(contents [][]unsafe.Pointer, list unsafe.Pointer) {
			contents[0] = appendAddresses(contents[0], list, t.Len(), size)
		}
	}
	c.measure = measureLists([]codec{element}, open)
	c.gather = func(capacity int) gatherer { return gatherLists(to, []codec{element}, capacity, open) }
	c.scatter = func(arr arrow.Array) scatterer {
		offsets, store := column.Offsets(arr), element.scatter(arr.(array.ListLike).ListValues())
		return func(at places, from int) error {
			elements, misfit := prepare(t, at, offsets[from:][:len(at.pointers)+1])
			if row := from + misfit; misfit >= 0 {
				return to.errorAt(row, fmt.Errorf("a list of %d does not fit Go type %s", offsets[row+1]-offsets[row], t))
			}
			return inParentRow(store(elements, int(offsets[from])), listOf(offsets))
		}
	}
	return c, nil
}

// prepareSlices gives each slice its length, out of one allocation, and returns
// the places of the elements. Like prepareArrays, it also returns the first list
// that does not fit, or -1.
func prepareSlices(t reflect.Type, at places, offsets []int32) (elements places, misfit int) {
	_, elements = allocate(t.Elem(), int(offsets[len(offsets)-1]-offsets[0]))
	for i, p := range at.pointers {
		switch n := offsets[i+1] - offsets[i]; {
		case p == nil:
		case n == 0:
			*valueAt[anySlice](at, p) = anySlice{}
		default:
			*valueAt[anySlice](at, p) = unsafe.Slice((*byte)(elements.pointers[offsets[i]-offsets[0]]), n)
		}
	}
	return elements, -1
}

func prepareArrays(t reflect.Type, at places, offsets []int32) (elements places, misfit int) {
	for i, p := range at.pointers {
		if p == nil {
			continue
		}
		if int(offsets[i+1]-offsets[i]) != t.Len() {
			return elements, i
		}
		elements.pointers = appendAddresses(elements.pointers, unsafe.Add(p, at.offset), t.Len(), t.Elem().Size())
	}
	return elements, -1
}

func (b binder) bindMap(t reflect.Type, to target) (codec, error) {
	fields, children := Children(to.Type), make([]codec, 2)
	for i, goType := range []reflect.Type{t.Key(), t.Elem()} {
		var err error
		if children[i], err = b.bind(goType, to.child(fields[i])); err != nil {
			return codec{}, err
		}
	}
	if children[0].nullable {
		return codec{}, fmt.Errorf("column %q: a map's key cannot be null, as Go type %s can", to.fullName, t.Key())
	}
	c := nestedCodec(to.Type, fields, children)
	c.measure = measureLists(children, func(contents [][]unsafe.Pointer, m unsafe.Pointer) { (&mapOpener{of: t}).open(contents, m) })
	c.gather = func(capacity int) gatherer { return gatherLists(to, children, capacity, (&mapOpener{of: t}).open) }
	c.scatter = func(arr arrow.Array) scatterer {
		offsets, entries := column.Offsets(arr), arr.(*array.Map).ListValues().(*array.Struct)
		storeKeys, storeValues := children[0].scatter(entries.Field(0)), children[1].scatter(entries.Field(1))
		return func(at places, from int) error {
			first := int(offsets[from])
			n := int(offsets[from+len(at.pointers)]) - first
			keys, keyPlaces := allocate(t.Key(), n)
			values, valuePlaces := allocate(t.Elem(), n)
			if err := cmp.Or(storeKeys(keyPlaces, first), storeValues(valuePlaces, first)); err != nil {
				return inParentRow(err, listOf(offsets))
			}
			for i, p := range at.pointers {
				if p == nil {
					continue
				}
				start, end := int(offsets[from+i])-first, int(offsets[from+i+1])-first
				m := reflect.MakeMapWithSize(t, end-start)
				for entry := start; entry < end; entry++ {
					m.SetMapIndex(keys.Index(entry), values.Index(entry))
				}
				if m.Len() != end-start {
					return to.errorAt(from+i, errors.New("it has a key twice, which a Go map cannot hold"))
				}
				reflect.NewAt(t, unsafe.Add(p, at.offset)).Elem().Set(m)
			}
			return nil
		}
	}
	return c, nil
}

// A mapOpener copies the entries of maps to where they have addresses. Many maps
// share one allocation.
type mapOpener struct {
	of           reflect.Type
	keys, values reflect.Value // slices
	used, room   int
	order        []int
}

// open appends the addresses of copies of a map's keys and values. Strings and
// integers go in order, so that equal maps are stored alike.
func (o *mapOpener) open(contents [][]unsafe.Pointer, at unsafe.Pointer) {
	m := reflect.NewAt(o.of, at).Elem()
	if n := m.Len(); n == 0 {
		return
	} else if o.used+n > o.room {
		o.used, o.room = 0, max(n, min(2*o.room, 4*chunkRows))
		o.keys = reflect.MakeSlice(reflect.SliceOf(o.of.Key()), o.room, o.room)
		o.values = reflect.MakeSlice(reflect.SliceOf(o.of.Elem()), o.room, o.room)
	}
	o.order = o.order[:0]
	for entries := m.MapRange(); entries.Next(); o.used++ {
		o.keys.Index(o.used).SetIterKey(entries)
		o.values.Index(o.used).SetIterValue(entries)
		o.order = append(o.order, o.used)
	}
	slices.SortFunc(o.order, func(i, j int) int {
		switch a, b := o.keys.Index(i), o.keys.Index(j); {
		case a.Kind() == reflect.String:
			return cmp.Compare(a.String(), b.String())
		case a.CanInt():
			return cmp.Compare(a.Int(), b.Int())
		case a.CanUint():
			return cmp.Compare(a.Uint(), b.Uint())
		}
		return 0
	})
	for _, i := range o.order {
		contents[0] = append(contents[0], unsafe.Add(o.keys.UnsafePointer(), uintptr(i)*o.of.Key().Size()))
		contents[1] = append(contents[1], unsafe.Add(o.values.UnsafePointer(), uintptr(i)*o.of.Elem().Size()))
	}
}
