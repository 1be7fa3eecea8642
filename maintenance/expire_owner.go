package maintenance

import (
	"context"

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
	survey, err := t.Catalog().Survey(ctx)
	if err != nil {
		return err
	}
	own := folderOfFile(entry.Location).place
	for _, p := range survey.Pointers {
		if p.Location != "" && (p.OtherCatalog != "" || p.Name != entry.Name) && folderOfFile(p.Location).place == own {
			if _, err := checkNeighbour(ctx, entry, nil, p); err != nil {
				return err
			}
		}
	}
	_, err = checkNoCopyAtHome(ctx, survey, entry)
	return err
}
