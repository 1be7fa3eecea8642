package table

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// labelPrefix keeps labels apart from the keys of a summary that engines rely on.
const labelPrefix = "lakekit.label."

// A Commit reports a write that is durable.
type Commit struct {
	// SnapshotID is 0 if there were no rows, and so no snapshot.
	SnapshotID int64
	AddedRows  int64
	AddedFiles int
	AddedBytes int64
}

// Append adds rows to the table, all or none. If another writer commits first,
// it commits again on top of that, without writing the rows again.
func (t *Table) Append(ctx context.Context, rows Source, opts ...WriteOption) (Commit, error) {
	if t.file != nil {
		return Commit{}, t.named(ErrReadOnly)
	}
	base, err := t.Entry(ctx)
	if err != nil {
		return Commit{}, err
	}
	commit, err := t.appendTo(ctx, base, rows, t.writeSettings(opts))
	return commit, t.named(err)
}

func (t *Table) appendTo(ctx context.Context, base *catalog.Entry, rows Source, w writeSettings) (Commit, error) {
	op := &appendOp{schema: base.Metadata.Schema(), batch: storage.NewBatch(ctx, base.Files.Store)}
	var err error
	if op.summary, err = w.summary(); err != nil {
		return Commit{}, err
	}
	op.files, err = t.writeFiles(ctx, op.batch, base.Metadata, rows)
	switch {
	case err != nil:
	case len(op.files) > 0:
		err = t.commit(ctx, base, op)
	case base.Location == "":
		err = t.commit(ctx, base)
	}
	if err != nil {
		if !errors.Is(err, catalog.ErrUnknown) {
			op.batch.Discard()
		}
		return Commit{}, err
	}
	return op.result(), nil
}

func (w writeSettings) summary() (map[string]string, error) {
	summary := make(map[string]string, len(w.labels))
	for key, value := range w.labels {
		if key == "" || !utf8.ValidString(key) || !utf8.ValidString(value) {
			return nil, fmt.Errorf("label %q has no name, or is not UTF-8", key)
		}
		summary[labelPrefix+key] = value
	}
	return summary, nil
}

// writeFiles writes rows as data files, which are durable once batch.Wait returns.
func (t *Table) writeFiles(ctx context.Context, batch *storage.Batch, meta *metadata.Table, rows Source) ([]manifest.DataFile, error) {
	if rows == nil {
		return nil, errors.New("the source of rows is nil")
	}
	if err := snapshot.CheckWritable(meta); err != nil {
		return nil, err
	}
	zone, err := t.zone(meta)
	if err != nil {
		return nil, err
	}
	writer, err := rowio.NewWriter(ctx, batch, meta, rowio.WriteOptions{Budget: t.settings.budget})
	if err != nil {
		return nil, err
	}
	defer writer.Abort()
	var done int64
	for given, err := range rows(ctx, meta.Schema(), zone) {
		if err != nil {
			return nil, err
		}
		conformed, err := schema.Conform(given, meta.Schema(), zone)
		if err != nil {
			return nil, afterRows(done, err)
		}
		err = writer.Write(conformed)
		if conformed.Release(); err != nil {
			return nil, err
		}
		done += given.NumRows()
		t.settings.progress(Progress{Done: done})
	}
	// A source that watches ctx may end early without an error.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return writer.Close()
}

// appendOp adds data files that have been written.
type appendOp struct {
	schema     *schema.Schema // that the files have
	files      []manifest.DataFile
	batch      *storage.Batch
	summary    map[string]string
	snapshotID int64 // of the latest attempt
}

func (op *appendOp) ready() error { return op.batch.Wait() }

func (op *appendOp) apply(a *attempt) (err error) {
	if err := a.checkSchema(op.schema); err != nil {
		return err
	}
	op.snapshotID, err = a.addSnapshot(metadata.Main, snapshot.Change{Added: op.files, Summary: op.summary})
	return err
}

func (op *appendOp) result() Commit {
	commit := Commit{SnapshotID: op.snapshotID, AddedFiles: len(op.files)}
	for _, f := range op.files {
		commit.AddedRows += f.Records
		commit.AddedBytes += f.Size
	}
	return commit
}
