package merge

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// Vetted is a batch whose rows an [Input] would take.
type Vetted struct {
	// RecordBatch starts with the table's columns. The caller releases it.
	arrow.RecordBatch
	in    *Input
	given []byte
	kinds []kind
}

// Vet returns a [schema.ValueError] for a row that is wrong whatever the table
// holds. It adds nothing.
func (in *Input) Vet(raw arrow.RecordBatch) (v Vetted, err error) {
	v.in = in
	if v.RecordBatch, err = schema.Conform(raw, in.loose, in.Zone); err != nil {
		return v, err
	}
	if v.given, err = in.givenIn(v, raw.Schema()); err == nil {
		v.kinds, err = in.kindsOf(v)
	}
	if err == nil {
		err = v.checkNulls()
	}
	if err != nil {
		v.Release()
	}
	return v, err
}

func (v Vetted) checkNulls() error {
	in := v.in
	for _, slot := range in.key {
		if err := in.checkKey(slot, in.leaf(v, slot)); err != nil {
			return err
		}
	}
	for i, s := range slotsOf(in.offered)[:in.tableSlots] {
		if !s.Required || i == in.flag {
			continue
		}
		arr := in.leaf(v, i)
		var parent arrow.Array
		if len(s.Path) > 1 {
			parent = column.Leaf(v, s.Path[:len(s.Path)-1])
		}
		for row := 0; row < arr.Len() && arr.NullN() > 0; row++ {
			if arr.IsNull(row) && v.sets(row, i) && (parent == nil || parent.IsValid(row)) {
				return in.errorAt(i, row, errRequired)
			}
		}
	}
	return in.checkVersions(v, v.kinds)
}

func (v Vetted) sets(row, slot int) bool {
	return v.kinds[row] < deleteRow && v.in.setOf(v.given, row).has(slot)
}

// Sets reports whether a row would write its own values to all of these fields.
func (v Vetted) Sets(row int, fieldIDs []int) bool {
	for _, id := range fieldIDs {
		if slot := v.in.slots.index(id); slot < 0 || slot == v.in.flag || !v.sets(row, slot) {
			return false
		}
	}
	return true
}
