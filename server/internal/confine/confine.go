package confine

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/storage"
)

// ErrOutside reports a location that is not inside the warehouse.
var ErrOutside = storage.ErrOutside

// maxLocation is the longest path on Linux, and four times the longest key in S3.
const maxLocation = 4096

// A Warehouse judges locations. It is safe for concurrent use.
type Warehouse struct {
	location string
	prefix   string // its place, ending in a slash
	reserved []string
}

// New returns the judge for a folder, which need not exist yet. Reserved files,
// such as a catalog's database, count as outside wherever they lie.
func New(warehouse string, reserved ...string) (*Warehouse, error) {
	location, err := storage.Absolute(warehouse)
	if err != nil {
		return nil, fmt.Errorf("the warehouse: %w", err)
	}
	place, err := placeOf(location)
	if err != nil {
		return nil, fmt.Errorf("the warehouse %s: %w", location, err)
	}
	w := &Warehouse{location: location, prefix: strings.TrimSuffix(place, "/") + "/"}
	for _, file := range reserved {
		w.reserved = append(w.reserved, storage.Place(file))
	}
	return w, nil
}

// Check fails with [ErrOutside] unless a location lies below the warehouse's own folder.
func (w *Warehouse) Check(location string) error {
	switch place, err := placeOf(location); {
	case err != nil:
		return fmt.Errorf("location %.300q %w %s: %w", location, ErrOutside, w.location, err)
	case !strings.HasPrefix(place, w.prefix) || place == w.prefix:
		return fmt.Errorf("location %.300q %w %s", location, ErrOutside, w.location)
	case slices.ContainsFunc(w.reserved, func(file string) bool { return hasFolder(place, file) }):
		return fmt.Errorf("location %.300q %w's tables: it is a file of the catalog", location, ErrOutside)
	}
	return nil
}

// hasFolder ignores case, as the file systems of macOS and Windows do.
func hasFolder(place, folder string) bool {
	place, folder = place+"/", folder+"/"
	return len(place) >= len(folder) && strings.EqualFold(place[:len(folder)], folder)
}

// placeOf refuses a location that would not mean the same to every engine.
func placeOf(location string) (string, error) {
	if len(location) > maxLocation || strings.ContainsRune(location, 0) {
		return "", fmt.Errorf("it has a NUL, or over %d bytes", maxLocation)
	}
	path, local := storage.LocalPath(location)
	if !local {
		return remotePlace(location)
	}
	if !filepath.IsAbs(path) {
		return "", errors.New("it is not an absolute path")
	}
	// Hadoop strikes ".." out with the name before it, as Place does.
	place := storage.Place(path)
	if strings.Contains(path, "..") && walk(path) != place {
		return "", errors.New(`it has ".." after a link`)
	}
	return place, nil
}

// walk reads ".." as the system does: the parent of wherever the path has led so far.
func walk(path string) string {
	volume := filepath.VolumeName(path)
	place := volume + "/"
	for name := range strings.SplitSeq(filepath.ToSlash(path[len(volume):]), "/") {
		if name == ".." {
			place = storage.Place(place)
		}
		place = filepath.Join(place, name)
	}
	return storage.Place(place)
}

// remotePlace keeps the key as it is spelled, since an object store does. Some clients
// resolve ".." before they send a key and some do not, so it has no one meaning.
func remotePlace(location string) (string, error) {
	_, rest, _ := strings.Cut(location, ":")
	rest, found := strings.CutPrefix(rest, "//")
	authority, key, _ := strings.Cut(rest, "/")
	if !found || authority == "" {
		return "", errors.New("it names no bucket")
	}
	names := strings.FieldsFunc(key, func(r rune) bool { return r == '/' || r == '\\' }) // Azure takes either
	if slices.Contains(names, "..") || slices.Contains(names, ".") {
		return "", errors.New(`a key cannot have "." or ".." for a folder`)
	}
	scheme := storage.Scheme(location)
	if scheme == "abfs" { // an account has a host for each protocol
		authority = strings.Replace(strings.ToLower(authority), ".blob.", ".dfs.", 1)
	}
	return strings.TrimRight(scheme+"://"+authority+"/"+key, "/"), nil
}
