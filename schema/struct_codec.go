package schema

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/column"
)

// codec moves the values of one Go type to and from one column.
//
// It only copies, between Go memory and the Arrow type nearest to the Go type.
// Whether a value fits is left to the conformer, which runs after gathering and
// before scattering. Reflection is spent on making the codec; it then works on
// addresses, whose types were checked when it was made.
type codec struct {
	column   Type // the column's type, without the parts that Go has no field for
	readAs   Type // the type in which scatter takes it
	nullable bool
	gather   func(capacity int) gatherer
	scatter  func(arr arrow.Array) scatterer
	measure  measurer
}

// gatherer builds an array from Go values. A missing place adds a zero.
type gatherer struct {
	add    func(at places) error
	finish func() arrow.Array
}

// scatterer stores an array's cells, from one on, in Go values that are zero.
type scatterer func(at places, from int) error

// places are the addresses of some Go values: each is offset bytes past one of
// the pointers. A pointer is nil where a value, or one that holds it, is null.
type places struct {
	pointers []unsafe.Pointer
	offset   uintptr
}

func (at places) shifted(by uintptr) places { return places{at.pointers, at.offset + by} }

// valueAt returns the address of a value, given one of at's pointers that is not nil.
func valueAt[T any](at places, p unsafe.Pointer) *T { return (*T)(unsafe.Add(p, at.offset)) }

// binder makes codecs.
type binder struct {
	// partial leaves out the Go fields that have no column, instead of refusing them.
	partial bool
}

// bind returns the codec between a Go type and a column.
func (b binder) bind(t reflect.Type, to target) (codec, error) {
	inner, nullable := nullableOf(t)
	c, err := b.bindValue(inner, to)
	switch {
	case err != nil:
		return c, err
	case t.Kind() == reflect.Pointer:
		c.measure = measurePointer(c.measure, inner, to)
		return orNull(c, pointerHolder(inner)), nil
	case nullable:
		flag := sqlNullIn(t).Field(1).Offset
		c.measure = measureFlagged(c.measure, flag, inner, to)
		return orNull(c, flagHolder(flag)), nil
	case canBeNil(t) && !to.Required: // in a required column, nil is just empty
		return orNull(c, nilHolder()), nil
	}
	return c, nil
}

func (b binder) bindValue(t reflect.Type, to target) (codec, error) {
	switch k := KindOf(to.Type); {
	case k == KindStruct && isRecord(t):
		return b.bindStruct(t, to)
	case k == KindList && (t.Kind() == reflect.Slice || t.Kind() == reflect.Array):
		return b.bindList(t, to)
	case k == KindMap && t.Kind() == reflect.Map:
		return b.bindMap(t, to)
	case k.IsPrimitive():
		if c := bindScalar(t, to); c.gather != nil {
			c.column, c.measure = to.Type, measureScalar(t, to)
			return c, nil
		}
	}
	return codec{}, fmt.Errorf("column %q is %s, which does not go with Go type %s", to.fullName, FormatType(to.Type), t)
}

// nestedCodec starts the codec of a struct, list or map, whose children are
// fields and have the given codecs.
func nestedCodec(t Type, fields []Field, children []codec) codec {
	columns, readAs := slices.Clone(fields), slices.Clone(fields)
	for i, child := range children {
		columns[i].Type = child.column
		readAs[i].Type, readAs[i].Required = child.readAs, !child.nullable
	}
	return codec{column: WithChildren(t, columns), readAs: WithChildren(t, readAs)}
}

func (b binder) bindStruct(t reflect.Type, to target) (codec, error) {
	members, err := goFields(t)
	if err != nil {
		return codec{}, err
	}
	if len(members) == 0 {
		return codec{}, fmt.Errorf("%s has no exported field", t)
	}
	labels, all := make([]label, len(members)), Children(to.Type)
	for i, m := range members {
		labels[i] = m.label
	}
	positions, err := matchFields(to, all, labels, b.partial)
	if err != nil {
		return codec{}, err
	}
	for i, position := range slices.Backward(positions) {
		if position < 0 {
			members, positions = slices.Delete(members, i, i+1), slices.Delete(positions, i, i+1)
		}
	}
	fields, children := make([]Field, len(members)), make([]codec, len(members))
	for i, m := range members {
		fields[i] = all[positions[i]]
		if children[i], err = b.bind(m.goType, to.child(fields[i])); err != nil {
			return codec{}, err
		}
	}
	c := nestedCodec(to.Type, fields, children)
	c.measure = measureStruct(members, children)
	c.gather = func(capacity int) gatherer { return gatherStruct(members, fields, children, capacity) }
	c.scatter = func(arr arrow.Array) scatterer {
		stores := make([]scatterer, len(children))
		for i, child := range children {
			stores[i] = child.scatter(arr.(*array.Struct).Field(i))
		}
		return func(at places, from int) error {
			for i, store := range stores {
				if err := store(at.shifted(members[i].offset), from); err != nil {
					return err
				}
			}
			return nil
		}
	}
	return c, nil
}

func gatherStruct(members []goField, fields []Field, children []codec, capacity int) gatherer {
	gatherers := make([]gatherer, len(children))
	for i, child := range children {
		gatherers[i] = child.gather(capacity)
	}
	return gatherer{
		add: func(at places) error {
			for i, g := range gatherers {
				if err := g.add(at.shifted(members[i].offset)); err != nil {
					return err
				}
			}
			return nil
		},
		finish: func() arrow.Array { return finishStruct(fields, gatherers) },
	}
}

func finishStruct(fields []Field, gatherers []gatherer) arrow.Array {
	arrays, named := make([]arrow.Array, len(fields)), make([]arrow.Field, len(fields))
	for i, g := range gatherers {
		arrays[i] = g.finish()
		named[i] = arrow.Field{Name: fields[i].Name, Type: arrays[i].DataType(), Nullable: true}
	}
	defer releaseArrays(arrays)
	return column.New(arrow.StructOf(named...), arrays[0].Len(), 0, [][]byte{nil}, arrays...)
}
