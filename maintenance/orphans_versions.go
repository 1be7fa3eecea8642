package maintenance

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// A metadataFile is a metadata JSON file that a listing showed.
type metadataFile struct {
	storage.Object
	version fileVersion
}

// A fileVersion is what a metadata file's name says. Java and PyIceberg write
// 00012-UUID.metadata.json and a Hadoop catalog v12.metadata.json, with .gz before or
// after the suffix. The count starts again when a table passes from the one to the other.
type fileVersion struct {
	folder string
	hadoop bool
	number int64 // -1 if the name has none
}

func isMetadataName(name string) bool {
	return !isHidden(name) && strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".metadata.json")
}

func newMetadataFile(o storage.Object) metadataFile {
	return metadataFile{o, versionOfFile(o.Location)}
}

func versionOfFile(location string) fileVersion {
	folder, name := path.Split(location)
	stem, _, _ := strings.Cut(name, ".")
	digits, _, _ := strings.Cut(stem, "-")
	digits, hadoop := strings.CutPrefix(digits, "v")
	number, err := strconv.ParseInt(digits, 10, 32)
	if err != nil || uuid.Validate(stem) == nil { // a Hadoop catalog's draft is named by a UUID alone
		return fileVersion{folder, false, -1}
	}
	return fileVersion{folder, hadoop, number}
}

func (v fileVersion) countsWith(other fileVersion) bool {
	return v.number >= 0 && other.number >= 0 && v.hadoop == other.hadoop
}

func (v fileVersion) before(other fileVersion) bool {
	return v.countsWith(other) && v.number < other.number
}

func listMetadata(ctx context.Context, store storage.Store, folder string) (files []metadataFile, err error) {
	for object, err := range store.List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		if isMetadataName(path.Base(object.Location)) {
			files = append(files, newMetadataFile(object))
		}
	}
	return files, nil
}

// lastOfRuns returns the files that may end a table's history: all but those that are
// alone with their number and are followed by the next. Reading these few finds every
// table and every fork among thousands of files.
func lastOfRuns(files []metadataFile) []metadataFile {
	count := map[fileVersion]int{}
	for _, f := range files {
		count[f.version]++
	}
	return slices.DeleteFunc(slices.Clone(files), func(f metadataFile) bool {
		next := f.version
		next.number++
		return f.version.number >= 0 && count[f.version] == 1 && count[next] > 0
	})
}

// readIfMetadata returns nil for a file that is gone, or was never written to its end.
func readIfMetadata(ctx context.Context, store storage.Store, location string) (*metadata.Table, error) {
	entry, err := catalog.ReadEntry(ctx, storage.Files{Store: store}, location)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, metadata.ErrInvalid):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return entry.Metadata, nil
}
