package partition

import (
	"encoding/binary"
	"slices"

	"github.com/lakekit/lakekit/schema"
)

// Tuple holds one value for each field of a spec, in the field's result type.
type Tuple []schema.Value

// Key returns a map key that only tuples with the same bytes share.
func (t Tuple) Key() string {
	key := make([]byte, 0, 64)
	for _, v := range t {
		if v == nil {
			key = append(key, 0)
		} else {
			key = append(binary.AppendUvarint(key, uint64(len(v))+1), v...)
		}
	}
	return string(key)
}

// Clone returns a tuple that shares no memory with t, as one from a manifest does with many.
func (t Tuple) Clone() Tuple {
	clone := slices.Clone(t)
	for i, v := range clone {
		clone[i] = slices.Clone(v)
	}
	return clone
}
