package table

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// An Alteration is one change for [Table.Alter].
//
// A column is given by its name, by a dotted path such as "home.city" or
// "lines.element.sku", or by its field ID, as in "#7".
type Alteration struct {
	what   string // for errors
	make   func(d *design) error
	forced bool
}

// AddColumn adds an optional column, which is null in the rows so far. With a
// dotted path, it adds a field to a struct. See also [Default] and [NotNull].
func AddColumn(name string, t schema.Type, opts ...ColumnOption) Alteration {
	opts = slices.Clone(opts)
	return Alteration{what: "add column " + strconv.Quote(name), make: func(d *design) error {
		f := schema.Field{Name: name, Type: t}
		for _, opt := range opts {
			if opt.apply == nil {
				return errors.New("an option is empty")
			}
			if err := opt.apply(d, &f); err != nil {
				return err
			}
		}
		n, err := d.columns.Add(f)
		if err == nil {
			d.meant = append(d.meant, n.ID)
		}
		return err
	}}
}

// RenameColumn renames a column. Structs, Arrow batches and files can go on using
// the former name until another column takes it.
func RenameColumn(column, name string) Alteration {
	return Alteration{what: "rename column " + strconv.Quote(column), make: func(d *design) error {
		n, err := d.find(column)
		if err == nil {
			return d.columns.Rename(n, name)
		}
		if _, now := d.findFormer(column); now != nil {
			if bare, _ := now.SiblingName(name); bare == now.Name {
				d.meant = append(d.meant, now.ID)
				return nil
			}
		}
		return err
	}}
}

// DropColumn drops a column. Earlier snapshots still show it, and its values stay
// in the data files until those are rewritten.
func DropColumn(column string) Alteration {
	return Alteration{what: "drop column " + strconv.Quote(column), make: func(d *design) error {
		n, err := d.find(column)
		if err == nil {
			return d.columns.Drop(n)
		}
		if then, now := d.findFormer(column); then != nil && now == nil {
			d.meant = append(d.meant, then.ID)
			return nil
		}
		return err
	}}
}

// MoveColumnFirst puts a column first in the table, or in its struct.
func MoveColumnFirst(column string) Alteration { return moveColumn(column, nil, false) }

// MoveColumnLast puts a column last in the table, or in its struct.
func MoveColumnLast(column string) Alteration { return moveColumn(column, nil, true) }

// MoveColumnBefore puts a column just before another of the same struct.
func MoveColumnBefore(column, other string) Alteration { return moveColumn(column, &other, false) }

// MoveColumnAfter puts a column just after another of the same struct.
func MoveColumnAfter(column, other string) Alteration { return moveColumn(column, &other, true) }

func moveColumn(column string, other *string, after bool) Alteration {
	return onColumn("move", column, func(d *design, n *schema.Node) (err error) {
		var beside *schema.Node
		if other != nil {
			if beside, err = d.find(*other); err != nil {
				return err
			}
		}
		return d.columns.Move(n, beside, after)
	})
}

// WidenColumn makes an int a long, a float a double, or gives a decimal more digits
// before its point. In format version 3 it also gives an unknown column any type
// and, if [Forced], makes a date a timestamp without a zone.
func WidenColumn(column string, t schema.Type) Alteration {
	return onColumn("widen", column, func(d *design, n *schema.Node) error {
		if schema.KindOf(n.Type) == schema.KindDate && schema.Widens(n.Type, t) && !d.forced {
			return errDateMisread
		}
		return d.columns.Widen(n, t)
	})
}

var errDateMisread = errors.New("the format allows it, but Spark and Iceberg Java 1.12 then miss the earlier rows; force the change only if neither reads this table")

// MakeOptional lets a required column be null. There is no way back.
func MakeOptional(column string) Alteration {
	return onColumn("make optional the", column, func(d *design, n *schema.Node) error { return d.columns.MakeOptional(n) })
}

// DocumentColumn sets a column's comment, or with empty text removes it.
func DocumentColumn(column, text string) Alteration {
	return onColumn("document", column, func(d *design, n *schema.Node) error { return d.columns.Document(n, text) })
}

func onColumn(verb, column string, change func(d *design, n *schema.Node) error) Alteration {
	return Alteration{what: verb + " column " + strconv.Quote(column), make: func(d *design) error {
		n, err := d.find(column)
		if err != nil {
			return err
		}
		return change(d, n)
	}}
}

// SetKey names the columns that identify a row, which must be required. Without
// any, the table has no key.
func SetKey(columns ...string) Alteration {
	columns = slices.Clone(columns)
	return Alteration{what: "set the key", make: func(d *design) (err error) {
		key := make([]*schema.Node, len(columns))
		for i, column := range columns {
			if key[i], err = d.find(column); err != nil {
				return err
			}
		}
		return d.columns.SetKey(key)
	}}
}

// SetPartitioning replaces the partition spec for new files, given as for
// [PartitionBy]; with "" they are not partitioned. Older files stay as they are,
// and filters prune both.
func SetPartitioning(spec string) Alteration {
	return Alteration{what: "change the partitioning", make: func(d *design) error {
		fields, err := partition.NextSpec(spec, d.columns.Schema(), d.specs, d.base.LastPartitionID)
		if err != nil {
			return err
		}
		for _, f := range fields {
			d.meant = append(d.meant, f.SourceID())
		}
		d.spec = new(iceberg.NewPartitionSpec(fields...))
		return nil
	}}
}

// SetSortOrder replaces the sort order for new files, given as for [SortBy]; with
// "" they are not sorted.
func SetSortOrder(order string) Alteration {
	return Alteration{what: "change the sort order", make: func(d *design) (err error) {
		d.order, err = partition.ParseOrder(order, d.columns.Schema())
		for _, f := range d.order.Fields {
			d.meant = append(d.meant, f.SourceID)
		}
		return err
	}}
}

// SetProperties adds or replaces table properties.
func SetProperties(properties map[string]string) Alteration {
	properties = maps.Clone(properties)
	return Alteration{what: "set properties", make: func(d *design) error {
		maps.Copy(d.properties, properties)
		return d.checkOwner(slices.Sorted(maps.Keys(properties)))
	}}
}

// UnsetProperties removes table properties.
func UnsetProperties(keys ...string) Alteration {
	keys = slices.Clone(keys)
	return Alteration{what: "unset properties", make: func(d *design) error {
		for _, key := range keys {
			delete(d.properties, key)
		}
		return d.checkOwner(keys)
	}}
}

// ErrWriterRecord refuses to set or unset the property that holds a writer's
// record, unless the change is [Forced].
var ErrWriterRecord = errors.New("it is a writer's record, and changing it can make that writer load a batch twice or skip one")

// Forced lets [SetProperties] or [UnsetProperties] change writers' records, for
// instance to remove that of a writer that will never run again. It lets
// [WidenColumn] make a change that other engines misread.
func Forced(a Alteration) Alteration {
	a.forced = true
	return a
}

func (d *design) checkOwner(keys []string) error {
	for _, key := range keys {
		if strings.HasPrefix(key, writerPrefix) && !d.forced {
			return fmt.Errorf("%s: %w", key, ErrWriterRecord)
		}
	}
	return nil
}

// UpgradeFormat raises the table's Iceberg format version. Engines that do not know
// that version can then no longer read the table.
func UpgradeFormat(version int) Alteration {
	return Alteration{what: "upgrade the format", make: func(d *design) error {
		d.version = version
		return nil
	}}
}
