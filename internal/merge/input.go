package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/keys"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// An Input holds the rows of an upsert. It takes them with Add, is sealed with
// Finish, and can then be joined any number of times. It must end with Close.
type Input struct {
	rules
	sorter *rowio.Sorter
	held   *arrow.Schema // of the sorter's batches
	rows   int64
	// everGiven is the slots that some batch had.
	everGiven slotSet
	// partial is set if some row may take a value from the stored one.
	partial bool
	// witnesses is the slots by which a [DoubtfulDelete] is confirmed.
	witnesses slotSet
	kept      map[string]int // the slot of each name that KeepColumn has held

	sieve   *keys.Sieve
	extents []*filter.Extent // of each key column
}

// The sorter's batches have the table's columns, and then these.
const (
	givenAt  = iota // the slots that the row has values for
	kindAt          // its kind
	numberAt        // its place in the input
	orderAt
	sortKeyAt // its key and then its order, once sorted
)

// A kind is what a row asks for.
type kind = uint8

const (
	plainRow kind = iota // one that is no change, and so has no place among others of its key
	insertRow
	deleteRow // and every kind after it is a delete too
	doubtfulDeleteRow
)

// NewInput returns an empty input for a table whose schema is s.
func NewInput(ctx context.Context, s *schema.Schema, o Options) (*Input, error) {
	r, err := newRules(s, o)
	if err != nil {
		return nil, err
	}
	keyer, err := r.keyer(r.loose)
	if err != nil {
		return nil, err
	}
	in := &Input{rules: r, witnesses: r.slots.newSet(), everGiven: r.slots.newSet(), kept: map[string]int{}, sieve: keys.NewSieve(o.Budget / 16)}
	for _, i := range r.key {
		in.extents = append(in.extents, filter.NewExtent(r.slots[i].Field, int(min(o.Budget/32/int64(len(r.key)), 4<<20))))
	}
	in.held = arrow.NewSchema(append(schema.ToArrow(r.loose).Fields()[:r.tableColumns],
		arrow.Field{Name: "given", Type: &arrow.FixedSizeBinaryType{ByteWidth: len(in.everGiven)}},
		arrow.Field{Name: "kind", Type: arrow.PrimitiveTypes.Uint8},
		arrow.Field{Name: "number", Type: arrow.PrimitiveTypes.Int64},
		arrow.Field{Name: "order", Type: arrow.BinaryTypes.Binary, Nullable: true},
	), nil)
	in.sorter = rowio.NewSorter(ctx, func(b arrow.RecordBatch) (*array.Binary, error) { return in.sortKeys(keyer, b) }, o.Budget/4)
	in.sorter.KeepRuns()
	return in, nil
}

func (in *Input) sortKeys(keyer *partition.Keyer, b arrow.RecordBatch) (*array.Binary, error) {
	own, err := keyer.Keys(b)
	order := b.Column(in.tableColumns + orderAt).(*array.Binary)
	if err != nil || len(order.ValueBytes()) == 0 {
		return own, err
	}
	joined := column.NewBuilder(arrow.BinaryTypes.Binary, own.Len())
	var key []byte
	for row := range own.Len() {
		key = append(append(key[:0], own.Value(row)...), order.Value(row)...)
		joined.Append(key)
	}
	return joined.Finish().(*array.Binary), nil
}

// Schema returns the columns that the input may have.
func (in *Input) Schema() *schema.Schema { return in.offered }

// Rows returns how many rows have been added.
func (in *Input) Rows() int64 { return in.rows }

// Add copies a batch that has some of the columns of [Input.Schema]. The Row of a
// [schema.ValueError] counts within the batch.
func (in *Input) Add(raw arrow.RecordBatch) error {
	b, err := schema.Conform(raw, in.loose, in.Zone)
	if err != nil {
		return err
	}
	defer b.Release()
	n := int(b.NumRows())
	if n == 0 {
		return nil
	}
	given, err := in.givenIn(b, raw.Schema())
	if err != nil {
		return err
	}
	kinds, err := in.kindsOf(b)
	if err != nil {
		return err
	}
	if err := errors.Join(in.addKeys(b), in.checkVersions(b, kinds)); err != nil {
		return err
	}
	numbers := make([]int64, n)
	for row := range numbers {
		numbers[row] = in.rows + int64(row)
		in.partial = in.partial || in.flag >= 0 || kinds[row] < deleteRow && !in.setOf(given, row).hasFirst(in.tableSlots)
	}
	in.rows += int64(n)
	columns := slices.Clone(b.Columns()[:in.tableColumns])
	if in.flag >= 0 {
		columns[in.slots[in.flag].Path[0]] = in.flags(b, kinds, given)
	}
	for i, data := range [...][]byte{givenAt: given, kindAt: kinds, numberAt: arrow.GetBytes(numbers)} {
		columns = append(columns, column.New(in.held.Field(in.tableColumns+i).Type, n, 0, [][]byte{nil, data}))
	}
	return in.sorter.Add(array.NewRecordBatch(in.held, append(columns, in.leafOr(b, in.order, arrow.BinaryTypes.Binary)), int64(n)))
}

func (in *Input) leaf(b arrow.RecordBatch, slot int) arrow.Array {
	return column.Leaf(b, in.slots[slot].Path)
}

// leafOr is leaf for a slot that may be -1.
func (in *Input) leafOr(b arrow.RecordBatch, slot int, t arrow.DataType) arrow.Array {
	if slot < 0 {
		return column.Repeat(t, nil, int(b.NumRows()))
	}
	return in.leaf(b, slot)
}

func (in *Input) errorAt(slot, row int, cause error) error {
	return &schema.ValueError{Column: in.slots[slot].FullName, Row: int64(row), Err: cause}
}

func (in *Input) addKeys(b arrow.RecordBatch) error {
	columns := make([]arrow.Array, len(in.key))
	for i, slot := range in.key {
		columns[i] = in.leaf(b, slot)
		if err := in.checkKey(slot, columns[i]); err != nil {
			return err
		}
		in.extents[i].Add(columns[i])
	}
	in.sieve.Add(columns)
	return nil
}

func (in *Input) checkKey(slot int, values arrow.Array) error {
	for row := 0; values.NullN() > 0; row++ {
		if values.IsNull(row) {
			return in.errorAt(slot, row, ErrNullKey)
		}
	}
	return nil
}

// Finish ends the adding of rows.
func (in *Input) Finish() error {
	for _, id := range in.deleteWhen.FieldIDs() {
		if i := in.slots.index(id); in.rows > 0 && !in.everGiven.has(i) {
			return fmt.Errorf("the condition for deletes tests column %q, which the input does not have", in.slots[i].FullName)
		}
	}
	in.sieve.Seal()
	return nil
}

func (in *Input) where() *filter.Bound {
	tests := make([]*filter.Bound, len(in.extents))
	for i, e := range in.extents {
		tests[i] = e.Bound()
	}
	return filter.AllOf(tests...)
}

// Close frees the rows. It may be called again.
func (in *Input) Close() { in.sorter.Close() }
