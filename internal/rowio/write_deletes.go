package rowio

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/apache/iceberg-go/puffin"
	"github.com/google/uuid"

	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

const (
	// rowPositionID is the field ID of _pos, the column that a vector describes.
	rowPositionID = 2147483645
	// puffinBytes is how much of vectors makes a Puffin file.
	puffinBytes = 16 << 20
)

// WriteDeletes marks rows of each task's data file as deleted; nil marks none. It
// writes a position delete file for each data file or, from format version 3, a
// deletion vector. These take over from the file's own earlier ones, which the
// change removes. A data file that would have no row left is removed instead.
//
// The files are made through batch, and are durable once its Wait returns.
func WriteDeletes(ctx context.Context, batch *storage.Batch, files storage.Files, meta *metadata.Table, tasks []snapshot.Task, rows []*Positions) (snapshot.Change, error) {
	if meta.FormatVersion < 2 {
		return snapshot.Change{}, fmt.Errorf("format version %d has no delete files: upgrade the table, or use copy-on-write", meta.FormatVersion)
	}
	w := &deleteWriter{deleteReader: source{files, meta}.newDeleteReader(tasks, ReadOptions{}), batch: batch, name: uuid.NewString()}
	if meta.FormatVersion == 2 {
		var err error
		if w.encoder, err = newPositionEncoder(meta); err != nil {
			return snapshot.Change{}, err
		}
	}
	for m, err := range parallel.Map(ctx, parallel.Indexes(tasks), func(i int) (marks, error) { return w.mark(ctx, i, tasks[i], rows[i]) }) {
		if err == nil {
			err = w.gather(m)
		}
		if err != nil {
			return snapshot.Change{}, err
		}
	}
	if err := w.writeVectors(); err != nil {
		return snapshot.Change{}, err
	}
	return w.change, nil
}

type deleteWriter struct {
	*deleteReader
	batch   *storage.Batch
	name    string            // what the files' names start with
	encoder *datafile.Encoder // nil if vectors are written

	change       snapshot.Change
	waiting      []marks // vectors for the next Puffin file
	waitingBytes int
}

// marks is the change to one data file.
type marks struct {
	removed []manifest.DataFile
	added   *manifest.DataFile
	vector  []byte // if set, added is not in a file yet
}

func (w *deleteWriter) mark(ctx context.Context, n int, t snapshot.Task, rows *Positions) (m marks, _ error) {
	if rows == nil || rows.IsEmpty() {
		return m, nil
	}
	if rows.Maximum() >= uint64(t.Records) {
		return m, fmt.Errorf("delete position %d of %s, which has %d rows", rows.Maximum(), t.Path, t.Records)
	}
	others, err := w.equalRows(ctx, n)
	if err != nil {
		return m, err
	}
	merged := rows.Clone()
	for _, d := range t.Deletes {
		if d.Content != manifest.PositionDeletes {
			continue
		}
		earlier, err := w.positions(ctx, d, t)
		if err != nil {
			return m, err
		}
		// A vector hides even the delete files that must stay for other data files.
		if d.ReferencedDataFile != "" || w.encoder == nil {
			merged = union(merged, earlier)
		} else {
			others = union(others, earlier)
		}
		if d.ReferencedDataFile != "" {
			m.removed = append(m.removed, d.File())
		}
	}
	if union(merged, others).GetCardinality() == uint64(t.Records) {
		return marks{removed: []manifest.DataFile{t.File()}}, nil
	}
	m.added = &manifest.DataFile{
		Content: manifest.PositionDeletes, SpecID: t.SpecID, Partition: t.Partition,
		Records: int64(merged.GetCardinality()), ReferencedDataFile: t.Path,
	}
	if w.encoder == nil {
		m.vector, err = encodeVector(merged)
	} else {
		err = w.writePositions(n, m.added, merged)
	}
	return m, err
}

func (w *deleteWriter) writePositions(n int, f *manifest.DataFile, set *Positions) (err error) {
	f.Format = manifest.Parquet
	f.Path, f.Size, err = w.create(n, "parquet", func(out io.Writer) error {
		file := w.encoder.NewWriter(out)
		if err := encodePositions(w.encoder, file, f.ReferencedDataFile, set); err != nil {
			return err
		}
		s, err := file.Close()
		f.Metrics, f.SplitOffsets = s.Metrics, s.SplitOffsets
		return err
	})
	return err
}

func (w *deleteWriter) gather(m marks) error {
	w.change.Removed = append(w.change.Removed, m.removed...)
	switch {
	case m.vector != nil:
		const footerEntry = 512
		if w.waiting, w.waitingBytes = append(w.waiting, m), w.waitingBytes+len(m.vector)+footerEntry; w.waitingBytes >= puffinBytes {
			return w.writeVectors()
		}
	case m.added != nil:
		w.change.Added = append(w.change.Added, *m.added)
	}
	return nil
}

// writeVectors puts the waiting vectors in one Puffin file.
func (w *deleteWriter) writeVectors() error {
	if len(w.waiting) == 0 {
		return nil
	}
	path, size, err := w.create(len(w.change.Added), "puffin", func(out io.Writer) error { return encodePuffin(out, w.waiting) })
	for _, m := range w.waiting {
		m.added.Path, m.added.Format, m.added.Size = path, manifest.Puffin, size
		w.change.Added = append(w.change.Added, *m.added)
	}
	w.waiting, w.waitingBytes = nil, 0
	return err
}

// encodePuffin notes in each entry where its vector went.
func encodePuffin(out io.Writer, vectors []marks) error {
	file, err := puffin.NewWriter(out)
	if err != nil {
		return err
	}
	if err := file.SetCreatedBy("lakekit"); err != nil {
		return err
	}
	for _, m := range vectors {
		blob, err := file.AddBlob(puffin.BlobMetadataInput{
			Type: puffin.BlobTypeDeletionVector, SnapshotID: -1, SequenceNumber: -1, Fields: []int32{rowPositionID},
			Properties: map[string]string{"referenced-data-file": m.added.ReferencedDataFile, "cardinality": strconv.FormatInt(m.added.Records, 10)},
		}, m.vector)
		if err != nil {
			return err
		}
		m.added.ContentOffset, m.added.ContentSize = blob.Offset, blob.Length
	}
	return file.Finish()
}

// create makes the delete file with a number, and returns its location and size.
func (w *deleteWriter) create(n int, extension string, fill func(io.Writer) error) (string, int64, error) {
	location := w.meta.NewDataLocation("", fmt.Sprintf("%s-%05d-deletes.%s", w.name, n+1, extension))
	var content bytes.Buffer
	if err := fill(&content); err != nil {
		return "", 0, fmt.Errorf("write delete file %s: %w", location, err)
	}
	w.batch.Put(location, content.Bytes())
	return location, int64(content.Len()), nil
}
