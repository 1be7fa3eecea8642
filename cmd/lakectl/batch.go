package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/table"
)

// batchFlags make a command that reads FILEs apply them exactly once.
type batchFlags struct {
	writer textFlag
	number numberFlag
}

func (f *batchFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(&f.writer, "writer", "with --batch, the `NAME` under which the table remembers the last batch")
	cmd.Flags().Var(&f.number, "batch", "apply this input once, as the writer's batch N, and only after batch N-1")
}

func (f *batchFlags) check() error {
	if (f.writer != "") != f.number.given {
		return usagef("--writer NAME and --batch N go together")
	}
	return nil
}

// options returns nothing without the flags. With them it reads the whole input,
// since the checkpoint is its digest, and the zone in which its times are read.
func (f *batchFlags) options(ctx context.Context, in *input, zone *time.Location) ([]table.Option, error) {
	if f.writer == "" {
		return nil, nil
	}
	defer in.during("Checking")()
	digest, err := in.Digest(ctx)
	if err != nil {
		return nil, err
	}
	checkpoint := "sha256:" + digest
	if zone != nil {
		checkpoint += " " + zone.String()
	}
	return []table.Option{table.Batch(string(f.writer), f.number.value, checkpoint)}, nil
}

// reportRepeat is [report] for a batch that had been committed before.
func reportRepeat[T any](ctx context.Context, a *app, record T, f batchFlags, name string) {
	report(ctx, a, record, "Batch %d of writer %q is already in %s; nothing was changed.", f.number.value, f.writer, name)
}

func fencedHint(e *table.FencedError) string {
	if e.Batch == e.Last.Batch {
		return "That batch had other input, or another --format, --delimiter, --empty-rows or --timezone."
	}
	return "Only the last batch can be sent again. 'lakectl describe' shows where each writer stands."
}
