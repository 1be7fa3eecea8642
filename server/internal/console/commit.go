package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

const (
	filesPerPage = 25
	// sampleRows of those that a commit deleted are shown, and as many that it inserted.
	sampleRows = 10
	// Finding them compares the old files with the new, which is done unasked up to smallCommit bytes.
	smallCommit = 32 << 20
)

type commitView struct {
	table.Event
	Badges       []badge
	Summary      []setting
	HasParent    bool
	SchemaChange schemaChange

	Files               []changedFile
	Pager, SummaryPager pager

	Sample        *grid // nil if it is not yet asked for, or cannot be had
	SampleProblem string
}

type changedFile struct {
	Added                 bool
	Path, Kind, Partition string
	Rows, Bytes           int64
}

// Base returns the file's name, without its folder.
func (f changedFile) Base() string { return path.Base(f.Path) }

func (c *console) commit(ctx context.Context, p *page) error {
	s := p.Table
	id, err := strconv.ParseInt(p.Param("id"), 10, 64)
	if err != nil {
		return statusError{http.StatusBadRequest, fmt.Errorf("%q is no snapshot ID", p.Param("id"))}
	}
	snap, err := s.Metadata.Snapshot(id)
	if err != nil {
		return err
	}
	v := &commitView{}
	for v.Event, err = range s.handle.Scan(table.AtSnapshot(id)).Commits(ctx) {
		break
	}
	if err != nil {
		return err
	}
	for name, ref := range s.Metadata.Refs {
		if ref.SnapshotID == id {
			v.Refs = append(v.Refs, name)
		}
	}
	slices.Sort(v.Refs)
	v.Badges, v.HasParent = s.badges(v.Event), s.Metadata.HasSnapshot(v.ParentID)
	v.Summary, v.SummaryPager = paged(p.address, "summary", settings(snap.Summary), settingsPerPage)
	p.Title, p.Commit = fmt.Sprint("Commit ", id), v

	if v.HasParent {
		if v.SchemaChange, err = schemaChangeAt(s.Metadata, snap); err != nil {
			return err
		}
	}
	files, err := storage.Cached(c.cache, fmt.Sprintf("commit %q %d", s.Metadata.UUID+s.ID, id), func() ([]changedFile, int64, error) {
		return changedFiles(ctx, s, id)
	})
	if err != nil {
		return err
	}
	v.Files, v.Pager = paged(p.address, "page", files, filesPerPage)

	var bytes int64
	for _, f := range files {
		bytes += f.Bytes
	}
	if v.Operation != "replace" && (bytes <= smallCommit && len(files) <= 1000 || p.Param("sample") != "") {
		v.Sample, err = sampleChanges(ctx, s, v.Event)
		if v.SampleProblem = problem(err); errors.Is(err, metadata.ErrNoSnapshot) {
			v.SampleProblem = "The commit before this one has expired, so there is nothing to compare its rows with."
		}
	}
	return nil
}

func schemaChangeAt(meta *metadata.Table, snap *metadata.Snapshot) (schemaChange, error) {
	parent, err := meta.Snapshot(*snap.ParentID)
	if err != nil {
		return schemaChange{}, err
	}
	before, beforeErr := meta.SchemaOf(parent)
	after, afterErr := meta.SchemaOf(snap)
	if err := errors.Join(beforeErr, afterErr); err != nil || parent.SchemaID == nil || snap.SchemaID == nil {
		return schemaChange{}, err
	}
	return compareSchemas(before, after), nil
}

func changedFiles(ctx context.Context, s *subject, id int64) (files []changedFile, bytes int64, err error) {
	added, removed, err := s.handle.FilesChanged(ctx, id)
	kinds := map[manifest.Content]string{manifest.Data: "data", manifest.PositionDeletes: "position deletes", manifest.EqualityDeletes: "equality deletes"}
	for i, f := range append(added, removed...) {
		file := changedFile{i < len(added), f.Path, kinds[f.Content], f.Partition.String(), f.Rows, f.Bytes}
		files, bytes = append(files, file), bytes+int64(80+len(file.Path)+len(file.Partition))
	}
	return files, bytes, err
}

// sampleChanges returns the first rows that a commit deleted, and the first that it inserted.
func sampleChanges(ctx context.Context, s *subject, e table.Event) (*grid, error) {
	changes := s.handle.Changes(table.BeforeSnapshot(e.SnapshotID), table.AtSnapshot(e.SnapshotID))
	columns, err := changes.Schema(ctx)
	if err != nil {
		return nil, err
	}
	kind := columns.NumFields() - 1
	deleted, inserted := newGrid(columns, s.zone), newGrid(columns, s.zone)
	for batch, err := range changes.Batches(ctx) {
		switch {
		case err != nil:
			return nil, err
		case batch.NumRows() == 0:
		case batch.Column(kind).ValueStr(0) == table.Deleted:
			deleted.add(batch, sampleRows)
		default:
			inserted.add(batch, sampleRows)
		}
		if len(inserted.Rows) == sampleRows || len(deleted.Rows) == sampleRows && e.Operation == "delete" {
			break
		}
	}
	sample := &grid{Columns: deleted.Columns[:kind]}
	for _, row := range append(deleted.Rows, inserted.Rows...) {
		sample.Rows = append(sample.Rows, gridRow{row.Cells[:kind], row.Cells[kind].Text})
	}
	return sample, nil
}
