package merge

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/schema"
)

// DoubtfulDelete in [ChangeColumn] is a delete in which all but the source's key may
// be made up. It is refused where that would change its effect.
const DoubtfulDelete = "delete?"

// ErrDoubtfulDelete is matched by that refusal.
var ErrDoubtfulDelete = errors.New("a delete may hold the whole row, or only the source's key and made-up values")

var errDoubtfulKey = fmt.Errorf("%w, and the key that it is matched by is not one that the table declares", ErrDoubtfulDelete)

// isKeyOf reports whether the rows are matched by the key that s declares.
func (r *rules) isKeyOf(s *schema.Schema) bool {
	return slices.Equal(slices.Sorted(slices.Values(r.KeyIDs())), slices.Sorted(slices.Values(s.IdentifierFieldIDs)))
}

// skipOlder is told of each row that is left out for its version.
func (w *window) skipOlder(row int32) {
	if w.kinds[row] == doubtfulDeleteRow && w.version(row) != nil && w.doubt == nil {
		w.doubt = fmt.Errorf("%w: that of %s is older than the row if its %q is real, and not if that is the column's default",
			ErrDoubtfulDelete, w.describeKey(row), w.in.slots[w.in.version].FullName)
	}
}
