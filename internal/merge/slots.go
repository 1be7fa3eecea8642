package merge

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/schema"
)

// A slot is a field that is reached through structs alone. That of a struct says
// only whether the struct is null.
type slot struct {
	schema.Column
	end int // the slots from this one up to end are it and its descendants
}

// slots are in the order of a schema, each struct before its fields.
type slots []slot

func slotsOf(s *schema.Schema) slots { return slots(nil).with(schema.Column{}, s.Fields()) }

func (all slots) with(parent schema.Column, fields []schema.Field) slots {
	for position, f := range fields {
		c, at := schema.Column{Field: f, Path: append(slices.Clip(parent.Path), position), FullName: f.Name}, len(all)
		if len(parent.Path) > 0 {
			c.FullName = parent.FullName + "." + f.Name
		}
		if all = append(all, slot{Column: c}); all[at].isStruct() {
			all = all.with(c, schema.Children(f.Type))
		}
		all[at].end = len(all)
	}
	return all
}

func (s slot) isStruct() bool { return schema.KindOf(s.Type) == schema.KindStruct }

// index returns the slot of a field ID, or -1.
func (all slots) index(id int) int {
	return slices.IndexFunc(all, func(s slot) bool { return s.ID == id })
}

// encloses reports whether inner, which may be -1, is outer or lies in it.
func (all slots) encloses(outer, inner int) bool { return outer <= inner && inner < all[outer].end }

// A slotSet has a bit for each slot.
type slotSet []byte

func (all slots) newSet() slotSet { return make(slotSet, (len(all)+7)/8) }

func (set slotSet) has(i int) bool { return set[i/8]>>(i%8)&1 != 0 }

// hasFirst reports whether the set has every slot below n.
func (set slotSet) hasFirst(n int) bool {
	for _, bits := range set[:n/8] {
		if bits != 0xff {
			return false
		}
	}
	return n%8 == 0 || ^set[n/8]<<(8-n%8) == 0
}

func (set slotSet) add(from, to int) {
	for i := from; i < to; i++ {
		set[i/8] |= 1 << (i % 8)
	}
}

func (set slotSet) remove(from, to int) {
	for i := from; i < to; i++ {
		set[i/8] &^= 1 << (i % 8)
	}
}

// addGiven adds those of fields, which are in s, that a batch has. The batch must
// conform to s.
func (all slots) addGiven(set slotSet, s *schema.Schema, fields []schema.Field, given []arrow.Field) {
	for _, g := range given {
		position, _ := schema.Member(s, fields, g.Name)
		i := all.index(fields[position].ID)
		if members, ok := g.Type.(*arrow.StructType); ok {
			set.add(i, i+1)
			all.addGiven(set, s, schema.Children(all[i].Type), members.Fields())
		} else {
			set.add(i, all[i].end)
		}
	}
}

// withSlots returns fields with every slot changed.
func withSlots(fields []schema.Field, change func(*schema.Field)) []schema.Field {
	fields = slices.Clone(fields)
	for i, f := range fields {
		if change(&fields[i]); schema.KindOf(f.Type) == schema.KindStruct {
			fields[i].Type = schema.WithChildren(f.Type, withSlots(schema.Children(f.Type), change))
		}
	}
	return fields
}
