package table

import (
	"context"

	"github.com/lakekit/lakekit/catalog"
)

// A Checkpointer gives the checkpoint of a [NextBatch], or refuses the write. last is
// where the writer stands in base, or nil if nowhere.
type Checkpointer func(ctx context.Context, base *catalog.Entry, last *WriterRecord) (string, error)

// NextBatch makes a write the named writer's next batch, whichever number that has
// when it commits. Once the rows are written, each attempt to commit calls checkpoint,
// and succeeds only if the writer still stands where that call saw it. So processes
// can share a writer without fencing each other, and it is for checkpoint to tell a
// repeat. A [DryRun] never calls it. It does not go with [Batch].
func NextBatch(writer string, checkpoint Checkpointer) WriteOption {
	return func(w *writeSettings) { w.next = &nextBatch{writer, checkpoint} }
}

type nextBatch struct {
	writer     string
	checkpoint Checkpointer
}

// recordIn returns the record that tx leaves in an attempt, or nil if tx is no batch.
func (tx *Tx) recordIn(a *attempt) (*summaryRecord, error) {
	w, meta := tx.settings, a.base.Metadata
	if w.next == nil {
		return tx.nextRecord(meta)
	}
	stored, err := lastRecord(meta, w.branch, w.next.writer)
	if err != nil {
		return nil, err
	}
	next := &summaryRecord{position: position{Batch: 1}}
	var last *WriterRecord
	if stored != nil {
		next.Batch, next.Previous, last = stored.Batch+1, &stored.position, new(stored.public(w.next.writer))
	}
	if next.Checkpoint, err = w.next.checkpoint(a.ctx, a.base, last); err != nil {
		return nil, err
	}
	return next, (&WriterRecord{Writer: w.next.writer, Checkpoint: next.Checkpoint}).check()
}
