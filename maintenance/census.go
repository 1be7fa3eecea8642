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

// A census indexes a catalog's entries by the folders that they use.
type census struct {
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

// A surveyedCatalog lets the tables of one run share a census: one for each would make
// the run's time grow with the square of their number. What a census misses was
// registered after it, and would have been missed by a run that came a little sooner.
// It is not safe for concurrent use.
type surveyedCatalog struct {
	catalog.Catalog
	last *census
}

// A shared census lasts a minute, or ten times as long as it took.
const censusLife, censusLifeFactor = time.Minute, 10

// censusOf surveys a catalog, and with whole also reads the metadata of all its tables.
func censusOf(ctx context.Context, cat catalog.Catalog, entry *catalog.Entry, whole bool) (c *census, err error) {
	shared, sharing := cat.(*surveyedCatalog)
	if sharing && shared.last != nil && time.Now().Before(shared.last.until) && (!whole || shared.last.byUUID != nil) {
		return shared.last, nil
	}
	started := time.Now()
	if whole {
		c, err = takeWholeCensus(ctx, cat, entry)
	} else {
		c, err = takeCensus(ctx, cat)
	}
	if err == nil && sharing {
		c.until, shared.last = time.Now().Add(max(censusLife, censusLifeFactor*time.Since(started))), c
	}
	return c, err
}

func takeCensus(ctx context.Context, cat catalog.Catalog) (*census, error) {
	survey, err := cat.Survey(ctx)
	if err != nil {
		return nil, err
	}
	survey.Pointers = slices.DeleteFunc(slices.Clone(survey.Pointers), func(p catalog.Pointer) bool { return p.Location == "" })
	c := &census{Survey: survey, byFolder: map[string][]catalog.Pointer{}}
	for _, p := range survey.Pointers {
		place := folderOfFile(p.Location).place
		c.byFolder[place] = append(c.byFolder[place], p)
	}
	return c, nil
}

func takeWholeCensus(ctx context.Context, cat catalog.Catalog, entry *catalog.Entry) (*census, error) {
	var last *census
	var gone []catalog.Pointer
	for range maxWalks {
		c, err := takeCensus(ctx, cat)
		if err != nil {
			return nil, err
		}
		// A file that is gone is a damaged table's, unless its pointer has moved on.
		if last != nil && !slices.ContainsFunc(gone, func(p catalog.Pointer) bool { return !slices.Contains(c.besides(p.Location), p) }) {
			return last, nil
		}
		if gone, err = c.readTables(ctx, entry); err != nil || len(gone) == 0 {
			return c, err
		}
		last = c
	}
	return nil, fmt.Errorf("cannot tell which folders %s uses: its metadata keeps changing", describePointer(gone[0]))
}

// besides returns the entries whose metadata is in the folder of a file.
func (c *census) besides(file string) []catalog.Pointer { return c.byFolder[folderOfFile(file).place] }

// readTables fills in the claims, and returns the entries whose files were gone.
func (c *census) readTables(ctx context.Context, entry *catalog.Entry) (gone []catalog.Pointer, _ error) {
	found := make([]neighbour, len(c.Pointers))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(listsInFlight)
	for i, p := range c.Pointers {
		group.Go(func() (err error) {
			found[i], err = readNeighbour(running, entry, p)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	c.byUUID = map[string][]catalog.Pointer{}
	for i, p := range c.Pointers {
		if found[i].gone {
			gone = append(gone, p)
		}
		if uuid := found[i].uuid; uuid != "" {
			c.byUUID[uuid] = append(c.byUUID[uuid], p)
		}
		for _, folder := range append(found[i].folders, folderOfFile(p.Location)) {
			c.claims = append(c.claims, claim{folder, p})
		}
	}
	slices.SortStableFunc(c.claims, func(a, b claim) int { return strings.Compare(a.place, b.place) })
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
func (c *census) checkApart(entry *catalog.Entry) error {
	for _, p := range c.byUUID[entry.Metadata.UUID] {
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
			first, _ := slices.BinarySearchFunc(c.claims, above, func(c claim, place string) int { return strings.Compare(c.place, place) })
			for _, theirs := range c.claims[first:] {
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
