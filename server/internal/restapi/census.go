package restapi

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/server/internal/access"
	"github.com/lakekit/lakekit/server/internal/confine"
	"github.com/lakekit/lakekit/storage"
)

const readsInFlight = 16

// A resident is a table or view in the catalog's database, under any catalog name.
type resident struct {
	catalog.Pointer
	estate
}

// An estate is what one metadata file lays claim to.
type estate struct {
	uuid    string
	folders []string
}

func foldersOf(meta *metadata.Table) []string {
	return []string{meta.Location, meta.DataLocation(), meta.MetadataLocation()}
}

func (r resident) grants(p access.Principal, needed right) bool {
	if r.OtherCatalog != "" {
		return has(p, needed, access.Everything)
	}
	return has(p, needed, r.Name.Namespace)
}

// census costs a query, and a read for each table that has changed since the last one.
func (a *api) census(ctx context.Context) ([]resident, error) {
	survey, err := a.catalog.Survey(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]resident, len(survey.Pointers))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readsInFlight)
	for i, p := range survey.Pointers {
		if all[i].Pointer = p; p.Location != "" {
			group.Go(func() (err error) {
				all[i].estate, err = a.estateOf(ctx, p)
				return err
			})
		}
	}
	return all, group.Wait()
}

// estateOf judges a view, and a table that cannot be read, by its pointer alone.
func (a *api) estateOf(ctx context.Context, p catalog.Pointer) (estate, error) {
	folder, _ := path.Split(p.Location)
	usual := estate{folders: []string{strings.TrimSuffix(folder, "/metadata/")}}
	if p.View {
		return usual, nil
	}
	e, err := storage.Cached(a.cache, "estate "+p.Location, func() (estate, int64, error) {
		entry, err := catalog.ReadEntry(ctx, a.catalog.Config().Files, p.Location)
		if err != nil {
			return estate{}, 0, err
		}
		return estate{entry.Metadata.UUID, append(foldersOf(entry.Metadata), folder)}, 4 * int64(len(p.Location)), nil
	})
	switch {
	case err == nil:
		return e, nil
	case isNoMetadata(err), errors.Is(err, fs.ErrNotExist), errors.Is(err, confine.ErrOutside):
		return usual, nil
	}
	// The cause would name a table that the caller may have no right to know of.
	access.Failed(ctx, fmt.Errorf("read %s: %w", p.Name, err))
	return estate{}, errors.New("cannot tell which folders another table uses; the server's log says why")
}

// isNoMetadata tells that a file is there, but is not metadata that lakekit reads.
func isNoMetadata(err error) bool {
	return errors.Is(err, metadata.ErrInvalid) || errors.Is(err, metadata.ErrVersion) || errors.Is(err, storage.ErrTooLarge)
}
