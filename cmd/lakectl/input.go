package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// inputFlags are shared by the commands that read FILEs.
type inputFlags struct {
	format, delimiter textFlag
}

func (f *inputFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(&f.format, "format", "read files as `FORMAT`: parquet, csv, tsv, json or jsonl (default: by their names)")
	cmd.Flags().Var(&f.delimiter, "delimiter", "the `CHARACTER` between fields, if not a comma")
	completeFlag(cmd, "format", "parquet", "csv", "tsv", "json", "jsonl")
}

// input is the FILEs of a command.
type input struct {
	*ingest.Input
	// activity is what the progress bar says is being done to them.
	activity string
}

func (a *app) openInput(ctx context.Context, f inputFlags, locations []string) (*input, error) {
	s, err := a.flags.resolved()
	if err != nil {
		return nil, err
	}
	in := &input{activity: "Loading"}
	o := ingest.Options{
		Store: storage.New(s.properties),
		OnProgress: func(file string, done, size int64) {
			a.progress.show(in.activity+" "+path.Base(file), done, size, true)
		},
	}
	if f.format != "" {
		if o.Format, err = ingest.ParseFormat(string(f.format)); err != nil {
			return nil, err
		}
	}
	if f.delimiter != "" {
		if len(f.delimiter) != 1 || f.delimiter == `"` {
			return nil, usagef("--delimiter takes one ASCII character other than a quote; for tabs, use --format tsv")
		}
		o.Delimiter = f.delimiter[0]
	}
	if slices.Contains(locations, "-") {
		o.Stdin = interruptible(ctx, os.Stdin)
	}
	in.Input = ingest.New(locations, o)
	a.progress.begin()
	return in, nil
}

func (in *input) inferSchema(ctx context.Context) (*schema.Schema, error) {
	loading := in.activity
	in.activity = "Examining"
	defer func() { in.activity = loading }()
	return in.Schema(ctx)
}

// interruptible returns r with reads that end when ctx does.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(writer, r)
		// Ctrl-C also ends the program that feeds the pipe, which is no end of input.
		writer.CloseWithError(errors.Join(err, ctx.Err()))
	}()
	return reader
}
