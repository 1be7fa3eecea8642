package ingest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/storage"
)

// links returns the symbolic links in a local folder. A store lists none, since what
// cleans a table's folder must not follow them.
func (f *finder) links(ctx context.Context) (links []*dropped, err error) {
	root, isLocal := storage.LocalPath(f.location)
	if !isLocal {
		return nil, nil
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist): // removed meanwhile
		case err != nil:
			return fmt.Errorf("list %s: %w", root, err)
		case entry.IsDir() && name != "." && f.inWarehouse(name+"/"):
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0 && !isAside(name):
			if link := f.follow(name, filepath.Join(root, name)); link != nil {
				links = append(links, link)
			}
		}
		return ctx.Err()
	})
	return links, err
}

// follow returns a link as the file that it leads to, or nil if that is not wanted.
func (f *finder) follow(name, path string) *dropped {
	link := &dropped{ledgerRow: ledgerRow{Folder: f.place, Name: name}, location: storage.Join(f.location, name), target: storage.Place(path)}
	switch info, err := os.Stat(path); {
	case strings.HasPrefix(link.target, f.place) && f.inWarehouse(link.target[len(f.place):]+"/"):
		return nil
	case err == nil && info.IsDir():
		link.unusable = fmt.Errorf("it is a link to a folder; ingest %s itself", link.target)
	case !f.wants(name):
		return nil
	case err != nil:
		link.unusable = fmt.Errorf("it is a link that cannot be followed: %w", errors.Unwrap(err))
	case !info.Mode().IsRegular():
		link.unusable = errors.New("it is a link to something other than a file")
	default:
		link.Size, link.Modified = info.Size(), info.ModTime().UnixNano()
	}
	return link
}

// markAliases leaves each file one name to be loaded by: one that the table has had
// already, or else its own, or else that of the first link to it.
func (g *ingestion) markAliases(files []*dropped) {
	rank := func(file *dropped) int {
		switch {
		case g.ledger.loaded(&file.ledgerRow) != nil:
			return 2
		case file.target == "":
			return 1
		}
		return 0
	}
	names := map[string][]*dropped{}
	for _, file := range files {
		if file.target != "" && file.unusable == nil {
			names[file.target] = append(names[file.target], file)
		}
	}
	if len(names) == 0 {
		return
	}
	for _, file := range files {
		if _, err := formatOf(file.Name); file.target == "" && names[file.key()] != nil && (err == nil || g.Options.Format != "") {
			names[file.key()] = append(names[file.key()], file)
		}
	}
	for target, same := range names {
		if earlier := g.ledger.latest(markOf(target)); earlier != nil && g.ledger.folders[earlier.folder] != g.finder.place {
			for _, file := range same {
				if rank(file) == 0 {
					file.unusable = fmt.Errorf("the same file was loaded from %s", g.ledger.folders[earlier.folder])
				}
			}
			continue
		}
		chosen := slices.MaxFunc(same, func(a, b *dropped) int { return rank(a) - rank(b) })
		for _, file := range same {
			if file != chosen && rank(file) < 2 {
				file.unusable = fmt.Errorf("it is the same file as %s", chosen.Name)
			}
		}
	}
}
