package table

import (
	"fmt"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

// A ColumnOption says more of the column that [AddColumn] adds.
type ColumnOption struct {
	apply func(d *design, f *schema.Field) error
}

// Default is the column's value in the rows so far, and in later rows that leave it
// out. The value is given as in a [Set]. It needs format version 3.
func Default(value any) ColumnOption {
	return ColumnOption{func(d *design, f *schema.Field) error { return d.setDefault(f, value) }}
}

// NotNull makes the column required. It needs a [Default], for the rows so far.
func NotNull() ColumnOption {
	return ColumnOption{func(_ *design, f *schema.Field) error {
		f.Required = true
		return nil
	}}
}

// SetDefault changes the value that a column has in later rows that leave it out;
// nil removes it. The rows so far do not change. It needs format version 3.
func SetDefault(column string, value any) Alteration {
	return onColumn("set the default of", column, func(d *design, n *schema.Node) error {
		f := n.Field
		if err := d.setDefault(&f, value); err != nil {
			return err
		}
		return d.columns.SetWriteDefault(n, f)
	})
}

func (d *design) setDefault(f *schema.Field, value any) error {
	if value != nil && !schema.KindOf(f.Type).IsPrimitive() {
		return schema.WriteDefault.Set(f, schema.Value{}) // which says why not
	}
	zone, err := d.zone()
	if err != nil {
		return err
	}
	v, err := filter.ValueOf(value, f.Type, zone)
	if err != nil {
		return err
	}
	return schema.WriteDefault.Set(f, v)
}

// checkPromotions refuses the changes of type that the table's format version lacks.
func (d *design) checkPromotions(from, to *schema.Schema) error {
	before := schema.NodesByID(from)
	for _, n := range schema.Nodes(to) {
		if old := before[n.ID]; d.version < 3 && old != nil && schema.KindOf(old.Type) == schema.KindDate && schema.KindOf(n.Type).IsTimestamp() {
			return fmt.Errorf("column %q: making a date a timestamp %w; upgrade the table", n.FullName, metadata.ErrNeedsVersion3)
		}
	}
	return nil
}
