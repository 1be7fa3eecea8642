package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/internal/lex"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// drift is how files differ from a table.
type drift struct {
	table    *schema.Schema
	neverAdd []schema.Field
	// wider has new types by field ID.
	wider map[int]schema.Type
	// unknown has, by the ID of a struct or 0 for the row, the members that it lacks.
	unknown map[int]*shape
}

func newDrift(s *schema.Schema, neverAdd []string) *drift {
	d := &drift{table: s, wider: map[int]schema.Type{}, unknown: map[int]*shape{}}
	for _, name := range neverAdd {
		d.neverAdd = append(d.neverAdd, schema.Field{Name: name})
	}
	return d
}

func (d *drift) survey(ctx context.Context, src *source) error {
	return src.read(ctx, true, func(f file) error {
		found, err := f.infer(ctx, d.table)
		if errors.Is(err, ErrNoEventSchema) {
			return errors.New("a table cannot evolve by events without a schema, since their values do not tell their types; alter it by hand")
		} else if err != nil {
			return err
		}
		return d.compareMembers(0, d.table.Fields(), found.expanded())
	})
}

// compareMembers finds columns as the reading of rows does, so also by a former name.
func (d *drift) compareMembers(id int, fields []schema.Field, found *shape) error {
	for _, m := range found.members {
		position, err := schema.MemberLike(d.table, fields, m.name)
		if err == nil {
			err = d.compare(fields[position], m)
		} else {
			err = d.noteUnknown(id, m)
		}
		if err != nil {
			return inColumn(m.name, err)
		}
	}
	return nil
}

func (d *drift) noteUnknown(id int, found *shape) error {
	if _, err := schema.MemberLike(nil, d.neverAdd, found.name); id == 0 && err == nil {
		return nil
	}
	if d.unknown[id] == nil {
		d.unknown[id] = &shape{}
	}
	member, err := d.unknown[id].memberLike(found.name)
	if err != nil {
		return err
	}
	return member.merge(found)
}

func (d *drift) compare(f schema.Field, found *shape) error {
	switch children := schema.Children(f.Type); schema.KindOf(f.Type) {
	case schema.KindStruct:
		return d.compareMembers(f.ID, children, found)
	case schema.KindList:
		return d.compare(children[0], found.elementShape())
	case schema.KindMap:
		values := found.members // as JSON writes a map
		if declared, isMap := found.declared.(*schema.MapType); isMap {
			values = []*shape{(&shape{declared: declared.ValueType}).expanded()}
		}
		for _, value := range values {
			if err := d.compare(children[1], value); err != nil {
				return err
			}
		}
		return nil
	case schema.KindUnknown:
		if t := found.typeOfValues(); t != nil && d.wider[f.ID] == nil {
			d.wider[f.ID] = t
		}
		return nil
	}
	t, widened := d.wider[f.ID]
	if !widened {
		t = f.Type
	}
	if found.reach.pastDouble != "" && schema.KindOf(t).IsFloat() {
		return fmt.Errorf("%s has more digits than even a double keeps, and no type is wider", found.reach.pastDouble)
	}
	if t = found.reach.widen(wider(t, found.declared)); !t.Equals(f.Type) {
		d.wider[f.ID] = t
	}
	return nil
}

func (d *drift) alterations() (changes []table.Alteration) {
	add := func(id int, path string) {
		if d.unknown[id] == nil {
			return
		}
		for _, m := range d.unknown[id].members {
			if t := m.typeOfValues(); t != nil {
				changes = append(changes, table.AddColumn(path+lex.QuoteName(m.name), t))
			}
		}
	}
	add(0, "")
	for _, n := range schema.Nodes(d.table) {
		if t, widened := d.wider[n.ID]; widened {
			changes = append(changes, table.WidenColumn(fmt.Sprint("#", n.ID), t))
		}
		add(n.ID, quotedPath(n)+".")
	}
	return changes
}

func quotedPath(n *schema.Node) string {
	var names []string
	for ; n != nil; n = n.Parent {
		names = append(names, lex.QuoteName(n.Name))
	}
	slices.Reverse(names)
	return strings.Join(names, ".")
}
