package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// writeFlags are shared by the commands that change a table's rows. Each command
// offers those that apply to it.
type writeFlags struct {
	branch textFlag
	labels pairsFlag
	dryRun bool
	batch  batchFlags
	loadID textFlag
}

// A writeFlag adds some of [writeFlags] to a command.
type writeFlag func(a *app, cmd *cobra.Command, f *writeFlags)

func (f *writeFlags) register(a *app, cmd *cobra.Command, offered ...writeFlag) {
	for _, add := range offered {
		add(a, cmd, f)
	}
}

func withBranch(a *app, cmd *cobra.Command, f *writeFlags) {
	cmd.Flags().Var(&f.branch, "branch", "change the branch `NAME` instead of main")
	a.completeRefFlag(cmd, "branch", metadata.Branch)
}

func withLabels(_ *app, cmd *cobra.Command, f *writeFlags) {
	cmd.Flags().Var(&f.labels, "label", "keep a label in the snapshot; may be repeated")
}

func withDryRun(_ *app, cmd *cobra.Command, f *writeFlags) {
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "say what would be done, and change nothing")
}

func withBatch(_ *app, cmd *cobra.Command, f *writeFlags) { f.batch.register(cmd) }

// options configures a handle as the flags say. Only a batch reads in, so a command
// without input passes nil.
func (f *writeFlags) options(ctx context.Context, in *input, zone *time.Location) ([]table.Option, error) {
	opts, err := f.batch.options(ctx, in, zone)
	opts = append(opts, table.Timezone(zone))
	if f.branch != "" {
		opts = append(opts, table.OnBranch(string(f.branch)))
	}
	for key, value := range f.labels {
		opts = append(opts, table.Label(key, value))
	}
	if f.dryRun {
		opts = append(opts, table.DryRun())
	}
	return opts, err
}

// openToWrite opens a table for a command without input, and returns its time zone.
func (a *app) openToWrite(ctx context.Context, name string, f *writeFlags) (*table.Table, *time.Location, error) {
	opts, err := f.options(ctx, nil, a.zone.location)
	if err != nil {
		return nil, nil, err
	}
	t, err := a.openTable(ctx, name, opts)
	if err != nil {
		return nil, nil, err
	}
	zone, err := t.Zone(ctx)
	return t, zone, err
}

func (f *writeFlags) branchName() string { return cmp.Or(string(f.branch), metadata.Main) }

// target names what is written to, for a sentence.
func (f *writeFlags) target(tableName string) string {
	return when(f.branchName() != metadata.Main, "branch "+f.branchName()+" of ") + tableName
}

// verb opens a sentence about what was done, or in a dry run what would be.
func (f *writeFlags) verb(done, would string) string {
	if f.dryRun {
		return "Would " + would
	}
	return done
}
