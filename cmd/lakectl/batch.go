package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/table"
)

// batchFlags make a command apply its change exactly once.
type batchFlags struct {
	writer textFlag
	number numberFlag
	// operation spells the command and the flags that decide what it does with its
	// input. It is empty for an append.
	operation []string
}

func (f *batchFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(&f.writer, "writer", "with --batch, the `NAME` under which the table remembers the last batch")
	cmd.Flags().Var(&f.number, "batch", "apply this change once, as the writer's batch N, and only after batch N-1")
}

// options returns nothing without the flags. With them it reads the whole input, if
// there is any, since the checkpoint is its digest, the zone in which its times are
// read, and a digest of the operation.
func (f *batchFlags) options(ctx context.Context, in *input, zone *time.Location) ([]table.Option, error) {
	if (f.writer != "") != f.number.given {
		return nil, usagef("--writer NAME and --batch N go together")
	}
	if f.writer == "" {
		return nil, nil
	}
	var checkpoint []string
	if in != nil {
		defer in.during("Checking")()
		digest, err := in.Digest(ctx)
		if err != nil {
			return nil, err
		}
		checkpoint = append(checkpoint, "sha256:"+digest)
	}
	if zone != nil {
		checkpoint = append(checkpoint, zone.String())
	}
	if f.operation != nil {
		checkpoint = append(checkpoint, fmt.Sprintf("%s:%.8x", f.operation[0], sha256.Sum256([]byte(strings.Join(f.operation, "\x00")))))
	}
	return []table.Option{table.Batch(string(f.writer), f.number.value, strings.Join(checkpoint, " "))}, nil
}
