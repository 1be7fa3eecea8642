package quality

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// unique finds the keys that several rows have.
func (c checker) unique(ctx context.Context, check table.Check) (Result, error) {
	keys, err := newKeyTally(ctx, check.Columns, c.table.MemoryBudget()/2)
	if err != nil {
		return Result{}, err
	}
	defer keys.sorter.Close()
	if _, err := keys.add(ctx, c.rows, check.Columns, false); err != nil {
		return Result{}, err
	}
	r, doubled, err := keys.faults(c.zone, func(g keyGroup) bool { return g.rows > 1 })
	if !r.Passed {
		r.Finding = wording.Count(r.Rows, "row") + " share " + wording.Count(doubled, "key")
	}
	return r, err
}

// reference finds the values that the other table's main lacks.
func (c checker) reference(ctx context.Context, check table.Check) (Result, error) {
	other := c.scan // a table that refers to itself does so in the state that is checked
	if !check.Within {
		t, err := table.Open(ctx, c.table.Catalog(), check.Table, table.MemoryBudget(c.table.MemoryBudget()/2))
		if err != nil {
			return Result{}, err
		}
		other = t.Scan()
	}
	columns, err := other.Again().Schema(ctx)
	if err != nil {
		return Result{}, err
	}
	target, err := schema.Find(columns, check.Target)
	if err != nil {
		return Result{}, err
	}
	wider := check.Columns[0]
	if schema.Widens(wider.Type, target.Type) {
		wider.Type = target.Type
	}
	keys, err := newKeyTally(ctx, []schema.Column{wider}, c.table.MemoryBudget()/2)
	if err != nil {
		return Result{}, err
	}
	defer keys.sorter.Close()
	rows, err := keys.add(ctx, c.rows, check.Columns, false)
	if err == nil && rows > 0 {
		_, err = keys.add(ctx, other.Again, []schema.Column{target}, true)
	}
	if err != nil {
		return Result{}, err
	}
	r, missing, err := keys.faults(c.zone, func(g keyGroup) bool { return !g.inTarget })
	if !r.Passed {
		r.Finding = fmt.Sprintf("%s lacks %s, of %s", check.Table, wording.Count(missing, "value"), wording.Count(r.Rows, "row"))
	}
	return r, err
}

// A keyTally brings equal keys together by sorting them, on disk if they pass its budget.
// Its batches have the key's columns, and then one that marks the keys of a reference's target.
type keyTally struct {
	schema *schema.Schema
	key    []schema.Column
	sorter *rowio.Sorter
}

func newKeyTally(ctx context.Context, key []schema.Column, budget int64) (*keyTally, error) {
	var fields []schema.Field
	var order partition.SortOrder
	for i, c := range key {
		fields = append(fields, schema.Field{ID: i + 1, Name: c.FullName, Type: c.Type})
		order.Fields = append(order.Fields, partition.SortField{SourceID: i + 1, Transform: iceberg.IdentityTransform{}})
	}
	s := iceberg.NewSchema(0, append(fields, schema.Field{ID: len(key) + 1, Type: schema.Boolean})...)
	keyer, err := partition.NewKeyer(nil, order, s)
	if err != nil {
		return nil, err
	}
	return &keyTally{s, rowio.Leaves(s)[:len(key)], rowio.NewSorter(ctx, keyer.Keys, budget)}, nil
}

// add takes the keys of some rows, and counts them. As in SQL, a key with a null equals
// no other and refers to nothing, so it is left out.
func (k *keyTally) add(ctx context.Context, rows func(...table.ScanOption) *table.Scan, columns []schema.Column, isTarget bool) (n int64, _ error) {
	all, err := rows().Schema(ctx)
	if err != nil {
		return 0, err
	}
	opts := []table.ScanOption{selecting(all, columns)}
	for _, c := range columns {
		opts = append(opts, table.Where(schema.QuotedName(all, c)+" is not null"))
	}
	scan := rows(opts...)
	selected, err := scan.Schema(ctx)
	if err != nil {
		return 0, err
	}
	layout, mark := schema.ToArrow(k.schema), schema.Value{0}
	if isTarget {
		mark[0] = 1
	}
	for b, err := range scan.Batches(ctx) {
		if err != nil {
			return 0, err
		}
		var arrays []arrow.Array
		for i, c := range columns {
			c, _ = schema.FindID(selected, c.ID)
			arrays = append(arrays, comparableAs(k.key[i].Type, c.Type, column.Leaf(b, c.Path)))
		}
		arrays = append(arrays, column.Repeat(arrow.FixedWidthTypes.Boolean, mark, int(b.NumRows())))
		keys := array.NewRecordBatch(layout, arrays, b.NumRows())
		err = k.sorter.Add(keys)
		if keys.Release(); err != nil {
			return 0, err
		}
		n += b.NumRows()
	}
	return n, nil
}

// comparableAs returns an array in a type that may be wider, with one form for each of
// the floats that SQL holds equal: zero and NaN have two signs.
func comparableAs(to, from schema.Type, arr arrow.Array) arrow.Array {
	kind := schema.KindOf(to)
	if to.Equals(from) && !kind.IsFloat() {
		return arr
	}
	cells, out := column.NewCells(arr), column.NewBuilder(schema.ArrowType(to), arr.Len())
	for i := range arr.Len() {
		v := kind.Widened(cells.At(i))
		if kind.IsFloat() && (v.Float() == 0 || v.IsNaN(kind)) {
			v = schema.FloatValue(kind, math.Abs(v.Float()))
		}
		out.Append(v)
	}
	return out.Finish()
}

// A keyGroup is what is known of one key.
type keyGroup struct {
	rows     int64 // of the table that is checked
	inTarget bool

	batch arrow.RecordBatch // which has the key at row
	row   int
}

// faults counts the keys that are at fault, and their rows.
func (k *keyTally) faults(zone *time.Location, atFault func(keyGroup) bool) (r Result, keys int64, _ error) {
	var group keyGroup
	var key []byte
	judge := func() {
		if group.rows == 0 || !atFault(group) {
			return
		}
		if keys, r.Rows = keys+1, r.Rows+group.rows; len(r.Samples) < MaxSamples {
			r.Samples = append(r.Samples, rowio.Quote(group.batch, group.row, k.key, zone)+" in "+wording.Count(group.rows, "row"))
		}
	}
	for b, err := range k.sorter.Sorted() {
		if err != nil {
			return r, 0, err
		}
		columns := b.Columns()[len(k.key):]
		isTarget, sortKeys := columns[0].(*array.Boolean), columns[1].(*array.Binary)
		for row := range sortKeys.Len() {
			if next := sortKeys.Value(row); !bytes.Equal(next, key) {
				judge()
				group, key = keyGroup{batch: b, row: row}, next
			}
			if isTarget.Value(row) {
				group.inTarget = true
			} else {
				group.rows++
			}
		}
	}
	judge()
	r.Passed = keys == 0
	return r, keys, nil
}
