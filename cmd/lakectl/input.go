package main

import (
	"cmp"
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
	format, delimiter, emptyRows     textFlag
	encoding, decimalMark, dateOrder textFlag
	totalsRow                        textFlag
	headerLine                       int
	fill                             fillFlags
	// Only upsert offers these.
	assume      assumeFlag
	unavailable textFlag
}

func (f *inputFlags) register(cmd *cobra.Command) {
	cmd.Flags().Var(&f.format, "format", "read files as `FORMAT`: parquet, csv, tsv, json or jsonl (default: by their names)")
	cmd.Flags().Var(&f.delimiter, "delimiter", "the `CHARACTER` between fields (default: as the first lines show)")
	cmd.Flags().Var(&f.emptyRows, "empty-rows", "what to do with CSV rows whose fields are all empty: `keep|skip` (default: skip them)")
	cmd.Flags().Var(&f.totalsRow, "totals-row", "what to do with a last CSV row that seems to hold totals: `keep|skip` (default: refuse the file)")
	cmd.Flags().IntVar(&f.headerLine, "header-line", 0, "the `NUMBER` of the CSV line that has the header (default: as the first lines show)")
	cmd.Flags().Var(&f.encoding, "encoding", "the `NAME` of the text's encoding, such as windows-1252 (default: utf-8)")
	cmd.Flags().Var(&f.decimalMark, "decimal-mark", "whether one and a half is 1.5 or 1,5: `point|comma` (default: as each column shows)")
	cmd.Flags().Var(&f.dateOrder, "date-order", "whether 03/04/2026 has the day or the month first: `dmy|mdy` (default: as each column shows)")
	completeFlag(cmd, "decimal-mark", "point", "comma")
	completeFlag(cmd, "date-order", "dmy", "mdy")
	f.fill.register(cmd)
	completeFlag(cmd, "empty-rows", "keep", "skip")
	completeFlag(cmd, "totals-row", "keep", "skip")
	completeFlag(cmd, "format", "parquet", "csv", "tsv", "json", "jsonl")
}

func (f *inputFlags) options() (o ingest.Options, err error) {
	if err := f.fill.apply(&o); err != nil {
		return o, err
	}
	if err := cmp.Or(
		either(&o.EmptyRows, "empty-rows", f.emptyRows, "keep", ingest.KeepEmptyRows, "skip", ingest.SkipEmptyRows),
		either(&o.TotalsRow, "totals-row", f.totalsRow, "keep", ingest.KeepTotalsRow, "skip", ingest.SkipTotalsRow),
		either(&o.DecimalMark, "decimal-mark", f.decimalMark, "point", ingest.DecimalPoint, "comma", ingest.DecimalComma),
		either(&o.DateOrder, "date-order", f.dateOrder, "dmy", ingest.DayFirst, "mdy", ingest.MonthFirst),
	); err != nil {
		return o, err
	}
	if o.HeaderLine = f.headerLine; o.HeaderLine < 0 {
		return o, usagef("--header-line counts from 1")
	}
	o.Encoding = string(f.encoding)
	if f.delimiter == `\t` {
		o.Delimiter = '\t'
	} else if f.delimiter != "" {
		if len(f.delimiter) != 1 || f.delimiter == `"` {
			return o, usagef(`--delimiter takes one ASCII character other than a quote, or \t for a tab`)
		}
		o.Delimiter = f.delimiter[0]
	}
	if f.format != "" {
		o.Format, err = ingest.ParseFormat(string(f.format))
	}
	o.Assume, o.Unavailable = f.assume.Assumptions, string(f.unavailable)
	if err == nil && o.Format != ingest.Debezium && (o.Assume != nil || o.Unavailable != "") {
		err = usagef("--assume and --unavailable are only for --format debezium")
	}
	return o, err
}

// either sets option by a flag that takes one of two words, if that is given.
func either[T any](option *T, name string, given textFlag, first textFlag, ifFirst T, second textFlag, ifSecond T) error {
	switch given {
	case "":
	case first:
		*option = ifFirst
	case second:
		*option = ifSecond
	default:
		return usagef("--%s takes %s or %s", name, string(first), string(second))
	}
	return nil
}

// input is the FILEs of a command.
type input struct {
	*ingest.Input
	// activity is what the progress bar says is being done to them.
	activity string
}

// inputOptions says how to read files, with progress shown as that of in.
func (a *app) inputOptions(f inputFlags, in *input) (o ingest.Options, err error) {
	s, err := a.flags.resolved()
	if err != nil {
		return o, err
	}
	o, err = f.options()
	o.Store = storage.New(s.properties)
	o.OnProgress = func(file string, done, size int64) {
		a.progress.show(in.activity+" "+path.Base(file), done, size, true)
	}
	return o, err
}

func (a *app) openInput(ctx context.Context, f inputFlags, locations []string) (*input, error) {
	in := &input{activity: "Loading"}
	o, err := a.inputOptions(f, in)
	if err != nil {
		return nil, err
	}
	if slices.Contains(locations, "-") {
		o.Stdin = interruptible(ctx, os.Stdin)
	}
	in.Input = ingest.New(locations, o)
	a.progress.begin()
	return in, nil
}

func (in *input) inferSchema(ctx context.Context) (*schema.Schema, error) {
	defer in.during("Examining")()
	return in.Schema(ctx)
}

// during changes the activity until end is called.
func (in *input) during(activity string) (end func()) {
	earlier := in.activity
	in.activity = activity
	return func() { in.activity = earlier }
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
