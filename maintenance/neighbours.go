package maintenance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// A neighbourhood indexes a catalog's entries by the folders that they use.
type neighbourhood struct {
	catalog.Survey
	// byFolder has the entries by the real place of their metadata files' folder.
	byFolder map[string][]catalog.Pointer
	// claims, in order of place, and byUUID are nil unless every table's metadata was read.
	claims []claim
	byUUID map[string][]catalog.Pointer
	// until is when it becomes too old for a [surveyedCatalog].
	until time.Time
}

type claim struct {
	ownFolder
	by catalog.Pointer
}

// A surveyedCatalog lets the tables of one run share a survey: one for each would make
// the run's time grow with the square of their number. What a survey misses was
// registered after it, and would have been missed by a run that came a little sooner.
// It is not safe for concurrent use.
type surveyedCatalog struct {
	catalog.Catalog
	last *neighbourhood
}

// A shared survey lasts a minute, or ten times as long as it took.
const surveyLife, surveyLifeFactor = time.Minute, 10

// neighboursOf surveys a catalog, and with whole also reads the metadata of all its tables.
func neighboursOf(ctx context.Context, cat catalog.Catalog, entry *catalog.Entry, whole bool) (n *neighbourhood, err error) {
	shared, sharing := cat.(*surveyedCatalog)
	if sharing && shared.last != nil && time.Now().Before(shared.last.until) && (!whole || shared.last.byUUID != nil) {
		return shared.last, nil
	}
	started := time.Now()
	if whole {
		n, err = readNeighbours(ctx, cat, entry)
	} else {
		n, err = listNeighbours(ctx, cat)
	}
	if err == nil && sharing {
		n.until, shared.last = time.Now().Add(max(surveyLife, surveyLifeFactor*time.Since(started))), n
	}
	return n, err
}

func listNeighbours(ctx context.Context, cat catalog.Catalog) (*neighbourhood, error) {
	survey, err := cat.Survey(ctx)
	if err != nil {
		return nil, err
	}
	survey.Pointers = slices.DeleteFunc(slices.Clone(survey.Pointers), func(p catalog.Pointer) bool { return p.Location == "" })
	n := &neighbourhood{Survey: survey, byFolder: map[string][]catalog.Pointer{}}
	for _, p := range survey.Pointers {
		place := folderOfFile(p.Location).place
		n.byFolder[place] = append(n.byFolder[place], p)
	}
	return n, nil
}

func readNeighbours(ctx context.Context, cat catalog.Catalog, entry *catalog.Entry) (*neighbourhood, error) {
	var last *neighbourhood
	var gone []catalog.Pointer
	for range maxWalks {
		n, err := listNeighbours(ctx, cat)
		if err != nil {
			return nil, err
		}
		// A file that is gone is a damaged table's, unless its pointer has moved on.
		if last != nil && !slices.ContainsFunc(gone, func(p catalog.Pointer) bool { return !slices.Contains(n.beside(p.Location), p) }) {
			return last, nil
		}
		if gone, err = n.readTables(ctx, entry); err != nil || len(gone) == 0 {
			return n, err
		}
		last = n
	}
	return nil, fmt.Errorf("cannot tell which folders %s uses: its metadata keeps changing", describePointer(gone[0]))
}

// beside returns the entries whose metadata is in the folder of a file.
func (n *neighbourhood) beside(file string) []catalog.Pointer {
	return n.byFolder[folderOfFile(file).place]
}

// readTables fills in the claims, and returns the entries whose files were gone.
func (n *neighbourhood) readTables(ctx context.Context, entry *catalog.Entry) (gone []catalog.Pointer, _ error) {
	found := make([]neighbour, len(n.Pointers))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(listsInFlight)
	for i, p := range n.Pointers {
		group.Go(func() (err error) {
			found[i], err = readNeighbour(running, entry, p)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	n.byUUID = map[string][]catalog.Pointer{}
	for i, p := range n.Pointers {
		if found[i].gone {
			gone = append(gone, p)
		}
		if uuid := found[i].uuid; uuid != "" {
			n.byUUID[uuid] = append(n.byUUID[uuid], p)
		}
		for _, folder := range append(found[i].folders, folderOfFile(p.Location)) {
			n.claims = append(n.claims, claim{folder, p})
		}
	}
	slices.SortStableFunc(n.claims, func(a, b claim) int { return strings.Compare(a.place, b.place) })
	return gone, nil
}

// A neighbour is what an entry's metadata tells of it.
type neighbour struct {
	uuid    string
	folders []ownFolder
	gone    bool
}

// readNeighbour leaves a view or a damaged table to be judged by its pointer alone, so
// that one such entry does not stop the upkeep of all the rest.
func readNeighbour(ctx context.Context, entry *catalog.Entry, p catalog.Pointer) (n neighbour, err error) {
	if p.View {
		return n, nil
	}
	if isOther(p, entry) {
		entry, err = catalog.ReadEntry(ctx, entry.Files, p.Location)
	}
	switch n.gone = errors.Is(err, fs.ErrNotExist); {
	case n.gone, errors.Is(err, metadata.ErrInvalid), errors.Is(err, storage.ErrNoBackend):
		return n, nil
	case err != nil:
		return n, fmt.Errorf("cannot tell which folders %s uses: %w", describePointer(p), err)
	}
	return neighbour{uuid: entry.Metadata.UUID, folders: foldersOf(entry.Metadata).roots()}, nil
}

func isOther(p catalog.Pointer, than *catalog.Entry) bool {
	return p.OtherCatalog != "" || p.Name != than.Name
}

// checkApart fails if another entry has a table's UUID, or a folder in or above one of its own.
func (n *neighbourhood) checkApart(entry *catalog.Entry) error {
	for _, p := range n.byUUID[entry.Metadata.UUID] {
		if isOther(p, entry) {
			return errSameUUID(p)
		}
	}
	for _, own := range foldersOf(entry.Metadata).roots() {
		for end, char := range own.place {
			if char != '/' {
				continue
			}
			above := own.place[:end+1]
			first, _ := slices.BinarySearchFunc(n.claims, above, func(c claim, place string) int { return strings.Compare(c.place, place) })
			for _, theirs := range n.claims[first:] {
				if theirs.place != above && (above != own.place || !own.holds(theirs.place)) {
					break
				}
				if isOther(theirs.by, entry) {
					return fmt.Errorf("%w: its folder %s overlaps %s, which %s uses", ErrShared, own.location, theirs.location, describePointer(theirs.by))
				}
			}
		}
	}
	return nil
}

func errSameUUID(p catalog.Pointer) error {
	return fmt.Errorf("%w: %s has the same UUID; drop one of the two names, keeping the files", ErrShared, describePointer(p))
}

func describePointer(p catalog.Pointer) string {
	if p.OtherCatalog != "" {
		return fmt.Sprintf("%s in the catalog %q", p.Name, p.OtherCatalog)
	}
	return p.Name.String()
}
