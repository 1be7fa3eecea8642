package ingest

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/storage"
)

// unfinishedEndings are those of files that are still arriving, or only tell of others.
var unfinishedEndings = []string{
	"~", ".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".inprogress", ".swp", ".bak", "._copying_",
	".crc", ".md5", ".sha1", ".sha256", ".done", ".ok", ".ready", ".success", ".lock", "_$folder$", "thumbs.db", "desktop.ini",
}

// A finder lists the files of a [Folder] that are meant to be loaded.
type finder struct {
	store    storage.Store
	location string
	// place is the one spelling of the location that the ledger knows.
	place string
	globs []string
	// warehouse is the place of the catalog's warehouse, or empty.
	warehouse string
}

func newFinder(ctx context.Context, cat catalog.Catalog, f Folder) (*finder, error) {
	for _, glob := range f.Globs {
		if _, err := path.Match(glob, ""); err != nil {
			return nil, fmt.Errorf("glob %q: %w", glob, err)
		}
	}
	find := &finder{store: f.Options.Store, location: f.Location, globs: f.Globs}
	if err := find.checkFolder(); err != nil {
		return nil, err
	}
	survey, err := cat.Survey(ctx)
	if err != nil {
		return nil, err
	}
	find.place = placeOf(f.Location)
	if survey.Warehouse != "" {
		find.warehouse = placeOf(survey.Warehouse)
	}
	if find.warehouse == find.place {
		return nil, fmt.Errorf("%s is the warehouse, whose files belong to tables", f.Location)
	}
	return find, nil
}

// checkFolder keeps a misspelt or unmounted folder from passing for an empty one.
func (f *finder) checkFolder() error {
	local, isLocal := storage.LocalPath(f.location)
	if !isLocal {
		return nil
	}
	info, err := os.Stat(local)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file; name the folder that it is in", f.location)
	}
	return err
}

// placeOf spells a folder in one way, whatever the working directory and links, with a
// slash at the end.
func placeOf(folder string) string { return strings.TrimSuffix(storage.Place(folder), "/") + "/" }

// nameOf returns the path in the folder of a file that is named by that or by its location.
func (f *finder) nameOf(file string) string {
	folder, base := path.Split(filepath.ToSlash(file))
	name, inside := strings.CutPrefix(placeOf(folder)+base, f.place)
	if local, isLocal := storage.LocalPath(file); inside && isLocal {
		_, err := os.Stat(local)
		inside = err == nil
	}
	if !inside {
		return path.Clean(filepath.ToSlash(file))
	}
	return name
}

// list yields the links and then the other files, and ends at the first error.
func (f *finder) list(ctx context.Context) iter.Seq2[*dropped, error] {
	return func(yield func(*dropped, error) bool) {
		if err := f.checkFolder(); err != nil {
			yield(nil, err)
			return
		}
		links, err := f.links(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		for _, link := range links {
			if !yield(link, nil) {
				return
			}
		}
		prefix := strings.TrimSuffix(f.location, "/") + "/"
		for object, err := range f.store.List(ctx, f.location) {
			if err != nil {
				yield(nil, err)
				return
			}
			name := strings.TrimPrefix(object.Location, prefix)
			row := ledgerRow{Folder: f.place, Name: name, Size: object.Size, Modified: object.Modified.UnixNano()}
			if f.wants(name) && !yield(&dropped{ledgerRow: row, location: object.Location}, nil) {
				return
			}
		}
	}
}

// inWarehouse reports whether a path in the folder leads into a warehouse that lies there.
func (f *finder) inWarehouse(name string) bool {
	inside, found := strings.CutPrefix(f.warehouse, f.place)
	return found && strings.HasPrefix(name, inside)
}

func (f *finder) wants(name string) bool {
	if isAside(name) || f.inWarehouse(name) {
		return false
	}
	return len(f.globs) == 0 || slices.ContainsFunc(f.globs, func(glob string) bool {
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		return matchPath(strings.Split(path.Clean(glob), "/"), strings.Split(name, "/"))
	})
}

// isAside reports whether a path is that of a hidden, temporary or marker file. As in
// Spark, a folder such as _day=1 is a partition's, and not hidden.
func isAside(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasPrefix(part, "~$") || part[0] == '_' && !strings.Contains(part, "=") {
			return true
		}
	}
	lower := strings.ToLower(name)
	return slices.ContainsFunc(unfinishedEndings, func(ending string) bool { return strings.HasSuffix(lower, ending) })
}

func matchPath(glob, parts []string) bool {
	if len(glob) == 0 || len(parts) == 0 {
		return len(glob) == len(parts)
	}
	if glob[0] == "**" {
		return len(glob) == 1 || matchPath(glob[1:], parts) || matchPath(glob, parts[1:])
	}
	matched, _ := path.Match(glob[0], parts[0]) // it has been checked
	return matched && matchPath(glob[1:], parts[1:])
}
