package maintenance

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// An ownFolder is a folder as its table spells it, and where it really is.
type ownFolder struct{ location, place string }

func folderAt(location string) ownFolder { return ownFolder{location, new(places).folder(location)} }

func folderOfFile(location string) ownFolder {
	folder, _ := path.Split(location)
	return folderAt(folder)
}

func (f ownFolder) holds(place string) bool { return strings.HasPrefix(place, f.place) }

// ownFolders are those that a table writes to. Properties or links may put the last
// two outside the first.
type ownFolders struct{ table, data, metadata ownFolder }

func foldersOf(meta *metadata.Table) ownFolders {
	return ownFolders{folderAt(meta.Location), folderAt(meta.DataLocation()), folderAt(meta.MetadataLocation())}
}

func (f ownFolders) hold(place string) bool {
	return f.table.holds(place) || f.data.holds(place) || f.metadata.holds(place)
}

// roots returns the folders that are in no other.
func (f ownFolders) roots() (roots []ownFolder) {
	all := []ownFolder{f.table, f.data, f.metadata}
	slices.SortStableFunc(all, func(a, b ownFolder) int { return len(a.place) - len(b.place) })
	for _, folder := range all {
		if !slices.ContainsFunc(roots, func(root ownFolder) bool { return root.holds(folder.place) }) {
			roots = append(roots, folder)
		}
	}
	return roots
}

// home is what the catalog tells of a table's surroundings.
type home struct {
	catalogFiles []string // by their real places
	inWarehouse  bool
}

// checkSoleOwner fails if a file in the table's folders that it does not reach may be
// in use all the same: by another entry in the catalog, or by the table it is a copy of.
func checkSoleOwner(ctx context.Context, cat catalog.Catalog, entry *catalog.Entry) (h home, err error) {
	if err := checkInPlace(entry); err != nil {
		return h, err
	}
	n, err := neighboursOf(ctx, cat, entry, true)
	if err == nil {
		err = n.checkApart(entry)
	}
	if err != nil {
		return h, err
	}
	return checkNoCopyAtHome(ctx, n.Survey, entry)
}

// checkNoCopyAtHome looks for a copy of the table around its catalog.
func checkNoCopyAtHome(ctx context.Context, survey catalog.Survey, entry *catalog.Entry) (h home, err error) {
	var homes []ownFolder
	if survey.Warehouse != "" {
		homes = append(homes, folderAt(survey.Warehouse))
		h.inWarehouse = homes[0].holds(folderOfFile(entry.Location).place)
	}
	for _, file := range survey.Files {
		folder := folderOfFile(file)
		homes, h.catalogFiles = append(homes, folder), append(h.catalogFiles, folder.place+path.Base(file))
	}
	for _, folder := range slices.CompactFunc(homes, func(a, b ownFolder) bool { return a.place == b.place }) {
		if err := checkNoCopyIn(ctx, folder, entry); err != nil {
			return h, err
		}
	}
	return h, nil
}

// checkInPlace fails for a metadata file that is not where it was written.
func checkInPlace(entry *catalog.Entry) error {
	if own := entry.Metadata.MetadataLocation(); folderOfFile(entry.Location).place != folderAt(own).place {
		return fmt.Errorf("%w: %s was written in %s, and still names the files there", ErrMoved, entry.Location, own)
	}
	return nil
}

// checkNoCopyIn looks for the table in a warehouse that it is not in. A catalog that was
// copied along with its warehouse points at the original, and misses the commits to it.
func checkNoCopyIn(ctx context.Context, warehouse ownFolder, entry *catalog.Entry) error {
	own := folderOfFile(entry.Location)
	if warehouse.holds(own.place) {
		return nil
	}
	parts := strings.Split(storage.Canonical(own.location), "/")
	for i := len(parts) - 2; i > 0; i-- {
		twin := folderAt(storage.Join(warehouse.location, parts[i:]...))
		if twin.place == own.place {
			continue
		}
		files, err := listMetadata(ctx, entry.Files, twin.location)
		if errors.Is(err, storage.ErrNoBackend) || errors.Is(err, storage.ErrOutside) {
			return nil
		} else if err != nil {
			return fmt.Errorf("look for a copy of the table: %w", err)
		}
		for _, f := range lastOfRuns(files) {
			other, err := readIfMetadata(ctx, entry.Files.Store, f.Location)
			if err != nil {
				return fmt.Errorf("look for a copy of the table: %w", err)
			}
			if other != nil && other.UUID == entry.Metadata.UUID {
				return fmt.Errorf("%w: %s holds a copy of it, but the catalog still points at the original in %s",
					ErrMoved, twin.location, entry.Metadata.Location)
			}
		}
	}
	return nil
}
