package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/ingest"
)

// fillFlags give columns values that are not in the files' rows.
type fillFlags struct {
	set                              constantsFlag
	fromName, fileColumn, timeColumn textFlag
}

func (f *fillFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(&f.set, "set", "give a column the same value in every row; may be repeated")
	cmd.Flags().Var(&f.fromName, "from-name", "fill columns from each file's name by a `PATTERN`, as in 'sales_{store}_{day}.csv'")
	cmd.Flags().Var(&f.fileColumn, "file-column", "put each file's name in this `COLUMN`")
	cmd.Flags().Var(&f.timeColumn, "time-column", "put the time of the load in this `COLUMN`")
}

func (f *fillFlags) apply(o *ingest.Options) error {
	o.Set, o.FromName, o.FileColumn, o.TimeColumn = f.set.pairsFlag, string(f.fromName), string(f.fileColumn), string(f.timeColumn)
	if err := o.CheckFills(); err != nil {
		return usageError{err}
	}
	return nil
}

// constantsFlag refuses a second value for a column.
type constantsFlag struct{ pairsFlag }

func (f *constantsFlag) Type() string { return "COL=VALUE" }

func (f *constantsFlag) Set(text string) error {
	name, _, _ := strings.Cut(text, "=")
	if _, repeated := f.pairsFlag[name]; repeated {
		return fmt.Errorf("column %q is set twice", name)
	}
	return f.pairsFlag.Set(text)
}
