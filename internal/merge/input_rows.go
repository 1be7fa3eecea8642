package merge

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// givenIn returns a slotSet for each row of b, end to end. The batch had the columns
// of raw before it was conformed.
func (in *Input) givenIn(b arrow.RecordBatch, raw *arrow.Schema) ([]byte, error) {
	common := in.slots.newSet()
	in.slots.addGiven(common, in.loose, in.loose.Fields(), raw.Fields())
	for i, bits := range common {
		in.everGiven[i] |= bits
	}
	for _, i := range in.key {
		if !common.has(i) {
			return nil, fmt.Errorf("the input lacks the key column %q", in.slots[i].FullName)
		}
	}
	given := bytes.Repeat(common, int(b.NumRows()))
	if err := in.removeKept(b, given); err != nil {
		return nil, err
	}
	// A struct that is set to null takes its fields with it.
	for i, s := range in.slots[:in.tableSlots] {
		if !s.isStruct() {
			continue
		}
		for arr, row := in.leaf(b, i), 0; row < arr.Len() && arr.NullN() > 0; row++ {
			if set := in.setOf(given, row); arr.IsNull(row) && set.has(i) {
				set.add(i, s.end)
			}
		}
	}
	return given, nil
}

func (in *Input) setOf(given []byte, row int) slotSet { return given[row*len(in.everGiven):] }

func (in *Input) removeKept(b arrow.RecordBatch, given []byte) error {
	if in.keep < 0 {
		return nil
	}
	lists := in.leaf(b, in.keep).(*array.List)
	offsets, names := column.Offsets(lists), lists.ListValues().(*array.String)
	for row := range lists.Len() {
		for at := offsets[row]; at < offsets[row+1]; at++ {
			i, err := in.keptSlot(names.Value(int(at)))
			if err != nil {
				return in.errorAt(in.keep, row, err)
			}
			for _, k := range in.key {
				if in.slots.encloses(i, k) {
					return in.errorAt(k, row, ErrNullKey)
				}
			}
			if in.slots.encloses(i, in.version) && in.leaf(b, in.version).IsValid(row) {
				return in.errorAt(in.version, row, errNoVersion)
			}
			in.setOf(given, row).remove(i, in.slots[i].end)
		}
	}
	return nil
}

func (in *Input) keptSlot(name string) (int, error) {
	i, known := in.kept[name]
	if !known {
		c, err := schema.Find(in.loose, name)
		if err != nil {
			return 0, err
		}
		i = in.slots.index(c.ID)
		in.kept[strings.Clone(name)] = i
	}
	return i, nil
}

func (in *Input) kindsOf(b arrow.RecordBatch) ([]kind, error) {
	kinds := make([]kind, b.NumRows())
	changes, order := in.leafOr(b, in.change, arrow.BinaryTypes.String).(*array.String), in.leafOr(b, in.order, arrow.BinaryTypes.Binary)
	for row := range kinds {
		switch {
		case changes.IsNull(row):
			if in.DeleteWhen != nil || order.IsValid(row) {
				kinds[row] = insertRow
			}
		case changes.Value(row) == "insert":
			kinds[row] = insertRow
		case changes.Value(row) == "delete":
			kinds[row] = deleteRow
		case strings.HasPrefix(changes.Value(row), DoubtfulDelete):
			kinds[row] = doubtfulDeleteRow
			if err := in.addWitnesses(changes.Value(row)[len(DoubtfulDelete):]); err != nil {
				return nil, in.errorAt(in.change, row, err)
			}
		default:
			return nil, in.errorAt(in.change, row, fmt.Errorf(`%.60q is neither "insert" nor "delete"`, changes.Value(row)))
		}
	}
	if in.DeleteWhen != nil {
		for _, row := range in.deleteWhen.Rows(func(id int) arrow.Array { return in.leaf(b, in.slots.index(id)) }, len(kinds)) {
			kinds[row] = max(kinds[row], deleteRow)
		}
	}
	if in.flag < 0 && !in.MayDelete && slices.Max(kinds) >= deleteRow {
		return nil, ErrDeletesNeedWriter
	}
	return kinds, nil
}

var errNoVersion = errors.New("it has no value, but must say which row is latest")

// checkVersions lets only a delete go without one: a log often has just its key.
func (in *Input) checkVersions(b arrow.RecordBatch, kinds []kind) error {
	if in.version < 0 {
		return nil
	}
	for versions, row := in.leaf(b, in.version), 0; row < len(kinds) && versions.NullN() > 0; row++ {
		if versions.IsNull(row) && kinds[row] < deleteRow {
			return in.errorAt(in.version, row, errNoVersion)
		}
	}
	return nil
}

// flags returns the column that marks deleted rows, which every row then gives.
func (in *Input) flags(b arrow.RecordBatch, kinds []kind, given []byte) arrow.Array {
	own, flags := in.leaf(b, in.flag).(*array.Boolean), column.NewBuilder(arrow.FixedWidthTypes.Boolean, len(kinds))
	for row, k := range kinds {
		set, flag := in.setOf(given, row), []byte{0}
		if k >= deleteRow || set.has(in.flag) && own.IsValid(row) && own.Value(row) {
			flag[0] = 1
		}
		set.add(in.flag, in.flag+1)
		flags.Append(flag)
	}
	return flags.Finish()
}
