package table

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/lakekit/lakekit/metadata"
)

// Limits on a [Batch], which every later version of the metadata carries.
const (
	MaxWriterName = 256
	MaxCheckpoint = 64 << 10
)

// ErrFenced is matched by a [*FencedError].
var ErrFenced = errors.New("fenced")

// A WriterRecord is the last batch that a writer committed.
type WriterRecord struct {
	Writer     string
	Batch      int64
	Checkpoint string
	SnapshotID int64 // 0 if it is no longer known
}

// A FencedError refuses a batch that does not follow the writer's last one:
// another replica has taken over, or a batch was skipped. Nothing was written.
type FencedError struct {
	// Batch is the number that was refused.
	Batch int64
	// Last is where the writer stands.
	Last WriterRecord
	// RolledBack tells that the batch which this one [Follows] is no longer in the table.
	RolledBack bool
}

func (e *FencedError) Error() string {
	if e.RolledBack {
		return fmt.Sprintf("%v: batch %d of writer %q was rolled back; resume from the checkpoint that the table has now", ErrFenced, e.Batch-1, e.Last.Writer)
	}
	if e.Batch == e.Last.Batch {
		return fmt.Sprintf("%v: writer %q already committed batch %d with another checkpoint; the next batch is %d",
			ErrFenced, e.Last.Writer, e.Batch, e.Batch+1)
	}
	return fmt.Sprintf("%v: writer %q is at batch %d, so the next is %d, not %d", ErrFenced, e.Last.Writer, e.Last.Batch, e.Last.Batch+1, e.Batch)
}

// Unwrap returns [ErrFenced].
func (e *FencedError) Unwrap() error { return ErrFenced }

// repeatError stops a write that has been committed before, which is a success.
type repeatError struct{ WriterRecord }

func (*repeatError) Error() string { return "the batch has been committed before" }

// Batch makes a write happen exactly once, as batch number of the named writer.
//
// A writer's first batch may have any number, and each later one must have the
// next. The last batch again, with the same checkpoint, succeeds as a
// [Commit.Repeat] without reading its rows, so it is safe to send again after any
// error. Anything else fails with a [*FencedError].
//
// The checkpoint is the writer's own text, such as Kafka offsets. It commits with
// the rows, and [Table.Writer] reads it back. Different rows must come with a
// different checkpoint, or a stale replica's batch passes for a repeat.
func Batch(writer string, number int64, checkpoint string) WriteOption {
	return func(w *writeSettings) { w.batch = &WriterRecord{Writer: writer, Batch: number, Checkpoint: checkpoint} }
}

// Follows gives the checkpoint of the batch before a [Batch], which is then fenced
// unless the writer still stands there. Numbers alone do not show a running writer
// that all its batches were rolled back, or that another replica has since given
// their numbers to other rows.
func Follows(checkpoint string) WriteOption {
	return func(w *writeSettings) { w.follows = &checkpoint }
}

func (r *WriterRecord) check() error {
	switch {
	case r.Writer == "" || len(r.Writer) > MaxWriterName || !utf8.ValidString(r.Writer):
		return fmt.Errorf("a writer's name must be 1 to %d bytes of UTF-8, not %.60q", MaxWriterName, r.Writer)
	case len(r.Checkpoint) > MaxCheckpoint || !utf8.ValidString(r.Checkpoint):
		return fmt.Errorf("writer %q: a checkpoint must be at most %d KiB of UTF-8", r.Writer, MaxCheckpoint>>10)
	case r.Batch < 0:
		return fmt.Errorf("writer %q: batch number %d is negative", r.Writer, r.Batch)
	}
	return nil
}

// Writer returns the last batch that the named writer committed, or nil if it has
// committed none. A restarted service resumes from its checkpoint.
func (t *Table) Writer(ctx context.Context, name string, opts ...WriteOption) (*WriterRecord, error) {
	entry, err := t.Entry(ctx)
	if err != nil {
		return nil, err
	}
	w, err := t.writeSettings(entry.Metadata, opts)
	if err != nil {
		return nil, t.named(err)
	}
	last, err := lastRecord(entry.Metadata, w.branch, name)
	if last == nil {
		return nil, t.named(err)
	}
	return new(last.public(name)), nil
}

// nextRecord returns the record that tx would leave in meta, or nil if tx is no batch.
func (tx *Tx) nextRecord(meta *metadata.Table) (*summaryRecord, error) {
	batch, follows := tx.settings.batch, tx.settings.follows
	if batch == nil || tx.settings.next != nil {
		return nil, nil
	}
	next := &summaryRecord{position: position{batch.Batch, batch.Checkpoint}}
	switch last, err := lastRecord(meta, tx.settings.branch, batch.Writer); {
	case err != nil:
		return nil, err
	case last == nil && follows != nil:
		return nil, &FencedError{batch.Batch, WriterRecord{Writer: batch.Writer}, true}
	case last == nil:
	case last.position == next.position:
		return nil, &repeatError{last.public(batch.Writer)}
	case batch.Batch-1 != last.Batch:
		return nil, &FencedError{batch.Batch, last.public(batch.Writer), false}
	case follows != nil && *follows != last.Checkpoint:
		return nil, &FencedError{batch.Batch, last.public(batch.Writer), true}
	default:
		next.Previous = &last.position
	}
	return next, nil
}

// Batch returns the writer and the number that the option [Batch] gave the transaction,
// or "" and 0.
func (tx *Tx) Batch() (writer string, number int64) {
	if b := tx.settings.batch; b != nil {
		return b.Writer, b.Batch
	}
	return "", 0
}
