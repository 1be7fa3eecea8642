package table

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// findCandidates yields the files at or below some locations.
func findCandidates(ctx context.Context, store storage.Store, locations []string) iter.Seq2[rowio.Candidate, error] {
	return func(yield func(rowio.Candidate, error) bool) {
		for _, location := range locations {
			found, err := candidatesAt(ctx, store, location)
			if err != nil {
				yield(rowio.Candidate{}, err)
				return
			}
			for _, c := range found {
				if info := statLocal(c.Location); info != nil {
					c.Modified = info.ModTime()
				}
				if !yield(c, nil) {
					return
				}
			}
		}
	}
}

func candidatesAt(ctx context.Context, store storage.Store, location string) (found []rowio.Candidate, err error) {
	root, err := storage.Absolute(location)
	if err != nil {
		return nil, err
	}
	names, times, isFolder, err := listNames(ctx, store, root)
	if err != nil {
		return nil, err
	}
	above := strings.Split(root, "/")
	if !isFolder {
		return []rowio.Candidate{{Location: withoutLinks(root), Above: above[:len(above)-1]}}, nil
	}
	for _, name := range names {
		parts := strings.Split(name, "/")
		if slices.Contains(parts, "_delta_log") || slices.Contains(parts, ".hoodie") {
			return nil, fmt.Errorf("%s holds a Delta or Hudi table, whose files include rows that it has replaced; name the live files", root)
		}
		if !slices.ContainsFunc(parts, isHidden) {
			found = append(found, rowio.Candidate{Location: withoutLinks(storage.Join(root, name)), Above: above, Below: parts[:len(parts)-1], Modified: times[name]})
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("folder %s has no files, other than hidden ones", root)
	}
	return found, nil
}

// isHidden follows Spark: _SUCCESS and .crc files are no data, but _id=1 is a partition.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

// listNames returns the paths of the files below root, from there, and in an object
// store their times.
func listNames(ctx context.Context, store storage.Store, root string) (names []string, times map[string]time.Time, isFolder bool, err error) {
	if folder, local := storage.LocalPath(root); local {
		info, err := os.Stat(folder)
		if err != nil || info.Mode().IsRegular() {
			return nil, nil, false, err
		}
		names, err = listThroughLinks(ctx, folder, "", nil)
		return names, nil, true, err
	}
	times = map[string]time.Time{}
	for object, err := range store.List(ctx, root) {
		if err != nil {
			return nil, nil, false, err
		}
		name := strings.TrimPrefix(object.Location, root+"/")
		names, times[name] = append(names, name), object.Modified
	}
	return names, times, len(names) > 0, nil
}

// listThroughLinks follows links, whose rows a Store's List would leave out unnoticed.
func listThroughLinks(ctx context.Context, root, name string, around []os.FileInfo) (names []string, err error) {
	at := filepath.Join(root, filepath.FromSlash(name))
	info, err := os.Stat(at)
	switch {
	case name != "" && isHidden(path.Base(name)) || err == nil && info.Mode().IsRegular():
		return []string{name}, nil
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("%s is neither a file nor a folder", at)
	case slices.ContainsFunc(around, func(outer os.FileInfo) bool { return os.SameFile(outer, info) }):
		return nil, fmt.Errorf("%s is a link to a folder that holds it", at)
	}
	entries, err := os.ReadDir(at)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		below, err := listThroughLinks(ctx, root, path.Join(name, entry.Name()), append(around, info))
		if err != nil {
			return nil, err
		}
		names = append(names, below...)
	}
	return names, ctx.Err()
}

// withoutLinks returns where a location really is, so that a link may later go.
func withoutLinks(location string) string {
	if storage.IsRemote(location) {
		return location
	}
	return "file:///" + strings.TrimPrefix(storage.Place(location), "/")
}

// checkOutside refuses a file in the table's own folders. Clean-ups delete only
// there, so this alone keeps adopted files safe, whatever snapshots have expired.
func checkOutside(meta *metadata.Table, location string) error {
	for _, folder := range []string{meta.Location, meta.DataLocation(), meta.MetadataLocation()} {
		if strings.HasPrefix(storage.Canonical(location), storage.Place(folder)+"/") {
			return fmt.Errorf("%s is inside the table's folder %s, where clean-ups delete files; move it out first", location, folder)
		}
	}
	return nil
}
