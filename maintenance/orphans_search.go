package maintenance

import (
	"context"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/lakekit/lakekit/internal/marks"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// isBookkeeping tells the files that no metadata reaches, but that are in use: a Hadoop
// catalog's pointer, a writer's claim to the next turn, and an unfinished erasure's list.
func isBookkeeping(name string) bool {
	return name == "version-hint.text" || name == marks.ClaimFile || strings.HasPrefix(name, "erase-") && path.Ext(name) == ".json"
}

// An orphanSearch compares a listing of a table's folders with what the table reaches.
//
// It walks, lists, and then walks what was committed meanwhile. So every file in the
// listing that had been committed by then is known to be live, and the listing need
// not be held in memory.
type orphanSearch struct {
	table  *table.Table
	cutoff time.Time // a file modified since may be a running write's
	// allMetadata finds unreached metadata files however young, and however lately replaced.
	allMetadata bool
	// purging also finds checksums and unreached manifests of any age, and resumed
	// allows for files that a purge has deleted already.
	purging, resumed bool
	// ownerLater puts off [checkSoleOwner] until a file turns up that the table does not
	// reach. The check reads the whole catalog, and most tables have no such file.
	ownerLater bool

	live        filesInUse
	home        home
	strays      []metadataFile // that the table does not reach
	found       fileList
	bookkeeping []File
	listed      int64
	tooRecent   int64
}

func (s *orphanSearch) run(ctx context.Context) (err error) {
	if s.table.Catalog() == nil {
		return table.ErrReadOnly // a later version may reach anything
	}
	s.live.table = s.table
	if err := s.live.update(ctx); err != nil {
		return err
	}
	if s.ownerLater {
		err = checkInPlace(s.live.entry)
	} else {
		err = s.checkOwner(ctx)
	}
	if err != nil {
		return err
	}
	shown := make([]bool, s.live.expected.len())
	for _, root := range s.live.folders.roots() {
		for object, err := range s.live.entry.Files.List(ctx, root.location) {
			if err == nil {
				err = s.consider(ctx, root, object, shown)
			}
			if err != nil {
				return err
			}
		}
	}
	if !s.resumed {
		if err := s.live.requireShown(ctx, shown); err != nil {
			return err
		}
	}
	if err := s.live.update(ctx); err != nil {
		return err
	}
	return s.judgeStrays(ctx)
}

func (s *orphanSearch) checkOwner(ctx context.Context) (err error) {
	s.ownerLater = false
	s.home, err = checkSoleOwner(ctx, s.table.Catalog(), s.live.entry)
	return err
}

func (s *orphanSearch) consider(ctx context.Context, root ownFolder, object storage.Object, shown []bool) error {
	if s.listed++; s.listed%filesPerDelete == 0 {
		s.table.ReportProgress(table.Progress{Done: s.listed})
	}
	if i, found := s.live.expected.index(object.Location); found {
		shown[i] = true
		return nil
	}
	subject := checksummed(object.Location)
	if s.ownerLater && !s.live.has(subject) {
		if err := s.checkOwner(ctx); err != nil {
			return err
		}
	}
	folder, name := s.live.expected.file(subject)
	orphan := File{Location: object.Location, Size: object.Size}
	switch {
	case !s.mayBeOrphan(root, folder, name):
	case s.purging && subject != object.Location:
		s.found.add(orphan)
	case s.live.has(subject):
	case isBookkeeping(name):
		s.bookkeeping = append(s.bookkeeping, orphan)
	case s.live.namesOutside.has(name):
		return fmt.Errorf("%w: it needs a file called %s in another folder, which may be %s under another spelling",
			ErrSpelling, name, object.Location)
	case isMetadataName(name) && subject == object.Location:
		s.strays = append(s.strays, newMetadataFile(object))
	case modifiedBefore(object, s.cutoff), s.purging && folder == s.live.folders.metadata.place && path.Ext(name) == ".avro":
		s.found.add(orphan)
	default:
		s.tooRecent++
	}
	return nil
}

// modifiedBefore is false where a store does not tell.
func modifiedBefore(o storage.Object, t time.Time) bool {
	return !o.Modified.IsZero() && o.Modified.Before(t)
}

// checksummed returns the file whose fate a Hadoop checksum shares. Any other is its own.
func checksummed(location string) string {
	folder, name := path.Split(location)
	if subject, ok := strings.CutSuffix(name, ".crc"); ok && len(subject) > 1 && subject[0] == '.' {
		return folder + subject[1:]
	}
	return location
}

// mayBeOrphan tells whether a file, given by its real place, is of a sort that Iceberg's
// writers leave.
func (s *orphanSearch) mayBeOrphan(root ownFolder, folder, name string) bool {
	if isHidden(name) || slices.Contains(s.home.catalogFiles, folder+name) {
		return false
	}
	for part := range strings.SplitSeq(strings.TrimPrefix(folder, root.place), "/") {
		if isHidden(part) && !strings.Contains(part, "=") { // a partition field may start with _
			return false
		}
	}
	if f := s.live.folders; f.data.holds(folder) || f.metadata.holds(folder) {
		return true
	}
	return isMetadataName(name) || slices.Contains([]string{".parquet", ".avro", ".orc", ".puffin", ".stats"}, path.Ext(name))
}

// isHidden follows Hadoop, whose tools keep their own state under such names.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

// orphans yields what was found, and has not been committed since.
func (s *orphanSearch) orphans() iter.Seq[File] {
	return func(yield func(File) bool) {
		for f := range s.found.all() {
			if !s.live.has(f.Location) && !yield(f) {
				return
			}
		}
	}
}

// recheck allows for all that may have happened to a plan that was kept waiting.
func (s *orphanSearch) recheck(ctx context.Context) (*remover, error) {
	entry, err := s.table.Entry(ctx)
	if err == nil {
		_, err = checkSoleOwner(ctx, s.table.Catalog(), entry)
	}
	if err != nil {
		return nil, err
	}
	if err := s.live.update(ctx); err != nil {
		return nil, err
	}
	return newRemover(s.live.entry)
}
