package table

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// Append adds rows to the table, all or none. Appends that wait on one handle share
// the next commit. If another writer commits first, it commits again on top of
// that, without writing the rows again.
func (t *Table) Append(ctx context.Context, rows Source, opts ...WriteOption) (Commit, error) {
	return t.transact(ctx, opts, func(tx *Tx) error { return tx.Append(ctx, rows) })
}

// Append adds rows, as [Table.Append] does.
func (tx *Tx) Append(ctx context.Context, rows Source) error {
	return tx.change(func() (operation, error) {
		meta, err := tx.metadata()
		if err != nil {
			return nil, err
		}
		op, err := tx.writeInput(ctx, meta, rows)
		if op == nil {
			return nil, err
		}
		return op, nil
	})
}

// writeInput writes a caller's rows as data files. It returns nil if there are none.
func (tx *Tx) writeInput(ctx context.Context, meta *metadata.Table, rows Source) (*appendOp, error) {
	t := tx.table
	zone, err := t.zone(meta)
	if err != nil {
		return nil, err
	}
	rules, err := tx.binding(meta)
	if err != nil {
		return nil, err
	}
	files, err := writeBatches(ctx, tx.files, meta, rowio.WriteOptions{Budget: t.settings.budget}, func(yield func(arrow.RecordBatch, error) bool) {
		var done int64
		for b, err := range conformed(ctx, rows, meta.Schema(), zone) {
			if err == nil {
				err = afterRows(done, rules.Admit(b))
			}
			if !yield(b, err) || err != nil {
				return
			}
			done += b.NumRows()
			t.settings.progress(Progress{Done: done})
		}
	})
	if err != nil || len(files) == 0 {
		return nil, err
	}
	return &appendOp{schema: meta.Schema(), files: files, admitted: meta}, nil
}

// writeBatches writes data files, which are durable once batch.Wait returns.
func writeBatches(ctx context.Context, batch *storage.Batch, meta *metadata.Table, o rowio.WriteOptions, batches iter.Seq2[arrow.RecordBatch, error]) ([]manifest.DataFile, error) {
	if err := snapshot.CheckWritable(meta); err != nil {
		return nil, err
	}
	writer, err := rowio.NewWriter(ctx, batch, meta, o)
	if err != nil {
		return nil, err
	}
	defer writer.Abort()
	for b, err := range batches {
		if err == nil {
			err = writer.Write(b)
		}
		if err != nil {
			return nil, err
		}
	}
	return writer.Close()
}

// appendOp adds data files that have been written.
type appendOp struct {
	schema *schema.Schema // that the files have
	files  []manifest.DataFile
	// admitted is the version of the table whose row rules they have passed, if any.
	admitted *metadata.Table
}

func (tx *Tx) onlyAppends() bool {
	return !slices.ContainsFunc(tx.ops, func(op operation) bool {
		_, appends := op.(*appendOp)
		return !appends
	})
}

func (op *appendOp) apply(a *attempt, tx *Tx) error {
	if err := a.checkSchema(op.schema); err != nil {
		return err
	}
	if err := op.admit(a, tx); err != nil {
		return err
	}
	var counts RowCounts
	for _, f := range op.files {
		counts.AddedRows += f.Records
	}
	return a.stage(tx, snapshot.Change{Added: op.files}, counts)
}

// checkSchema refuses files in an earlier schema if the table has since come to
// require a value that they may lack. Field IDs take care of every other change.
func (a *attempt) checkSchema(written *schema.Schema) error {
	a.require(metadata.AssertCurrentSchemaID{SchemaID: a.base.Metadata.Schema().ID})
	meta, err := a.metadata()
	if err != nil || meta.Schema() == written {
		return err
	}
	return checkRequired(meta.Schema().Fields(), written)
}

func checkRequired(fields []schema.Field, written *schema.Schema) error {
	for _, f := range fields {
		old, existed := written.FindFieldByID(f.ID)
		if f.Required && !old.Required && (existed || f.InitialDefault == nil) {
			return fmt.Errorf("%w: column %q became required after the rows were written; write them again", metadata.ErrConflict, f.Name)
		}
		if existed {
			if err := checkRequired(schema.Children(f.Type), written); err != nil {
				return err
			}
		}
	}
	return nil
}
