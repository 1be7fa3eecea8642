package maintenance

import (
	"context"
	"slices"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/table"
)

// checkSoleHistory fails if a table shares its past with another, to which the files of
// an expired snapshot may be live. Unlike [checkSoleOwner] it reads only the entries that
// point into the table's own metadata folder, so it stays quick in a large catalog.
func checkSoleHistory(ctx context.Context, t *table.Table) error {
	if t.Catalog() == nil {
		return table.ErrReadOnly
	}
	entry, err := t.Entry(ctx)
	if err != nil {
		return err
	}
	if err := checkInPlace(entry); err != nil {
		return err
	}
	n, err := neighboursOf(ctx, t.Catalog(), entry, false)
	if err == nil && slices.ContainsFunc(n.beside(entry.Location), func(p catalog.Pointer) bool { return isOther(p, entry) }) {
		n, err = listNeighbours(ctx, t.Catalog()) // the file that a shared survey names may be gone by now
	}
	if err != nil {
		return err
	}
	for _, p := range n.beside(entry.Location) {
		switch other, err := readNeighbour(ctx, entry, p); {
		case err != nil:
			return err
		case isOther(p, entry) && other.uuid != "" && other.uuid == entry.Metadata.UUID:
			return errSameUUID(p)
		}
	}
	_, err = checkNoCopyAtHome(ctx, n.Survey, entry)
	return err
}
