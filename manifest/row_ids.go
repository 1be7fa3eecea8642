package manifest

import (
	"errors"

	"github.com/lakekit/lakekit/internal/avro"
)

// rowIDs hands a manifest's IDs, in order, to its live files that have none.
type rowIDs struct {
	next       int64
	overflowed bool
}

func rowIDsOf(f *File) (ids rowIDs) {
	if f.FirstRowID != nil {
		ids.next = *f.FirstRowID
	}
	return ids
}

// take returns the first ID of the next file.
func (ids *rowIDs) take(rows int64) int64 {
	first := ids.next
	ids.next += rows
	ids.overflowed = ids.overflowed || ids.next < first
	return first
}

func (ids *rowIDs) err() error {
	if ids.overflowed {
		return errors.New("its row IDs do not fit 64 bits")
	}
	return nil
}

func appendRowID(dst []byte, id *int64) []byte {
	if dst = avro.AppendPresent(dst, id != nil); id != nil {
		dst = avro.AppendLong(dst, *id)
	}
	return dst
}
