package catalog

import (
	"context"
	"path"
	"sync"
	"time"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

const (
	// MetadataGrace is how long a metadata file is kept after it was replaced. A
	// reader that has just been told of it fails for good if it is gone.
	MetadataGrace = 10 * time.Minute
	// maxDeletesPerCommit spreads a backlog over the commits that follow.
	maxDeletesPerCommit = 16
)

// supersededFiles holds the metadata files that this catalog's commits dropped from
// their tables' logs, until they are old enough to delete. A busy table drops a
// file seconds after replacing it.
type supersededFiles struct {
	mu      sync.Mutex
	byTable map[string][]supersededFile // by UUID, oldest first
}

type supersededFile struct {
	location string
	due      time.Time
}

// sweep follows a commit that won. A file that it fails to delete is an orphan,
// which harms no table.
func (s *supersededFiles) sweep(ctx context.Context, base, next *Entry) {
	if due := s.advance(base.Metadata, next.Metadata); len(due) > 0 {
		_ = next.Files.Delete(ctx, due...)
	}
}

// forget leaves a table's waiting files to the clean-up of orphans.
func (s *supersededFiles) forget(uuid string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byTable, uuid)
}

func (s *supersededFiles) advance(base, next *metadata.Table) (due []string) {
	enabled, _ := metadata.DeleteAfterCommit.Get(next.Properties) // a bad value reads as false
	gc, _ := metadata.GCEnabled.Get(next.Properties)
	s.mu.Lock()
	defer s.mu.Unlock()
	files := s.byTable[next.UUID]
	if delete(s.byTable, next.UUID); !enabled || !gc {
		return nil
	}
	// Counting from now, rather than from the log's times, trusts no other clock.
	now := time.Now()
	dropped, _ := base.DroppedFiles(next)
	for _, entry := range dropped {
		files = append(files, supersededFile{entry.File, now.Add(MetadataGrace)})
	}
	worthIt := worthDeleting(files, now)
	for range maxDeletesPerCommit {
		if !worthIt || len(files) == 0 || files[0].due.After(now) {
			break
		}
		if isSuperseded(files[0].location, next) {
			due = append(due, files[0].location)
		}
		files = files[1:]
	}
	if s.byTable == nil {
		s.byTable = map[string][]supersededFile{}
	}
	if len(files) > 0 {
		s.byTable[next.UUID] = files
	}
	return due
}

// worthDeleting spares most commits to an object store the round trip of a delete,
// by waiting until a full batch is due, or one file is long overdue.
func worthDeleting(files []supersededFile, now time.Time) bool {
	return len(files) > 0 && (!storage.IsRemote(files[0].location) || now.Sub(files[0].due) >= MetadataGrace ||
		len(files) >= maxDeletesPerCommit && !files[maxDeletesPerCommit-1].due.After(now))
}

// isSuperseded tells whether a file is one of the table's own, of a version below
// the oldest in its log. It is checked late, because the table may have been
// registered again from an earlier file.
func isSuperseded(location string, meta *metadata.Table) bool {
	version, numbered := versionOf(location)
	oldest, _ := versionOf(meta.OldestLoggedFile())
	return numbered && version < oldest && location == meta.MetadataLocation()+"/"+path.Base(location)
}
