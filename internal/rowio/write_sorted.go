package rowio

import (
	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/partition"
)

// startSorter reports whether there is an order that can be followed. A table's order
// that cannot is no fault, since Iceberg lets any file be unsorted.
func (w *Writer) startSorter(given KeyFunc, budget int64) bool {
	if given != nil {
		w.sorter = NewSorter(w.ctx, given, budget)
		return true
	}
	order := w.meta.SortOrder()
	if len(order.Fields) == 0 {
		return false
	}
	keyer, err := partition.NewKeyer(w.meta.Spec(), order, w.meta.Schema())
	if err == nil {
		w.sorter, w.orderID = NewSorter(w.ctx, keyer.Keys, budget), order.ID
	}
	return err == nil
}

func (w *Writer) distributeSorted() error {
	if w.sorter == nil {
		return nil
	}
	for b, err := range w.sorter.Sorted() {
		if err == nil {
			err = w.distribute(b) // which ignores the column of keys
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// endPassedPartitions finishes the files of the partitions before that of a
// slice's last row. Sorted rows never return to them.
func (w *Writer) endPassedPartitions(shares []datafile.Share, touched []*partitionWriter, rows int64) error {
	passed := []*partitionWriter{w.growing}
	for i, p := range touched {
		if p != passed[0] {
			passed = append(passed, p)
		}
		if own := shares[i].Rows; own == nil || int64(own[len(own)-1]) == rows-1 {
			w.growing = p
		}
	}
	for _, p := range passed {
		if p != nil && p != w.growing {
			if err := w.submit(p, endFile, 0); err != nil {
				return err
			}
		}
	}
	return nil
}
