package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/schema"
)

const (
	defaultInterval = 5 * time.Second
	// mostSkippedNotes keeps a folder of other files from flooding a log.
	mostSkippedNotes = 10
)

type ingestFlags struct {
	load          loadFlags
	globs, reload []string
	watch         bool
	interval      ageFlag
}

func (a *app) ingestCommand() *cobra.Command {
	var f ingestFlags
	cmd := &cobra.Command{
		Use:   "ingest TABLE FOLDER",
		Short: "Load each new file of a folder, exactly once",
		Long: `Append the files of a folder, at any depth, that the table has not had yet. It is
safe to run again after any failure, and beside other runs.

Hidden, temporary and marker files are left alone, and so for now is a file that
changes while it is read. A bad file, or one whose content has changed since it was
loaded, is reported; the rest still load, and the exit status is 6.`,
		Example: `  lakectl ingest sales.orders drop/ --create --glob 'orders_*.csv'
  lakectl ingest sales.orders drop/ --watch --interval 30s
  lakectl ingest sales.orders drop/ --reload orders_0725.csv`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableThenFiles,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.ingest(ctx, args[0], args[1], &f) }),
	}
	f.load.registerShared(a, cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.globs, "glob", nil, "take only files whose name, or with a slash whose path, matches `PATTERN`; may be repeated")
	flags.StringArrayVar(&f.reload, "reload", nil, "load `FILE` even if it was loaded before, keeping its earlier rows; may be repeated")
	flags.BoolVar(&f.watch, "watch", false, "keep looking, and load a file once two passes see it unchanged")
	flags.Var(&f.interval, "interval", "with --watch, the pause between passes (default 5s)")
	flags.Lookup("skip-if-empty").Usage = "exit with 99 if there is no new file"
	for _, once := range []string{"dry-run", "skip-if-empty", "reload"} {
		cmd.MarkFlagsMutuallyExclusive("watch", once)
	}
	return cmd
}

func (a *app) ingest(ctx context.Context, name, location string, f *ingestFlags) error {
	switch err := f.load.check(name, loader{}); {
	case err != nil:
		return err
	case f.interval != 0 && !f.watch:
		return usagef("--interval is only for --watch")
	case location == "" || slices.Contains(f.globs, ""):
		return usagef("FOLDER and --glob cannot be empty")
	}
	o, err := a.inputOptions(f.load.input, &input{activity: "Loading"})
	if err != nil {
		return err
	}
	opts, err := f.load.write.options(ctx, nil, a.zone.location)
	if err != nil {
		return err
	}
	opts = append(f.load.definition.options(), opts...)
	cat, err := a.openCatalog(ctx)
	if err != nil {
		return err
	}
	folder := ingest.Folder{Location: location, Globs: f.globs, Reload: f.reload, Options: o, Load: f.load.how(loader{})}
	folder.Load.Schema = func(in *ingest.Input) (*schema.Schema, error) {
		return a.newSchema(ctx, &input{Input: in}, &f.load, loader{})
	}
	if f.watch {
		return a.watch(ctx, name, f, folder.Watch(ctx, cat, name, cmp.Or(time.Duration(f.interval), defaultInterval), opts...))
	}
	a.progress.begin()
	pass, err := folder.Ingest(ctx, cat, name, opts...)
	a.progress.end()
	noteFiles(pass.Files)
	left := errors.Is(err, ingest.ErrFilesLeft)
	if err == nil || left || len(pass.Loads) > 0 {
		a.reportPass(ctx, name, &f.load, pass)
	}
	if err != nil && !f.load.write.dryRun && (len(pass.Loads) > 0 || left && pass.Known > 0) {
		return partlyDone{err}
	}
	return err
}

// noteFiles says why files were not loaded.
func noteFiles(files []ingest.FileOutcome) {
	skipped := 0
	for _, file := range files {
		switch file.Status {
		case ingest.FileLoaded:
		case ingest.FileSkipped:
			if skipped++; skipped <= mostSkippedNotes {
				note("Skipped %s: %v", file.Name, file.Err)
			}
		case ingest.FileChanged:
			note("Changed %s: %v. To load it again, delete its earlier rows and add --reload %s", file.Name, file.Err, wording.ShellLine(file.Name))
		case ingest.FileFailed:
			note("Failed %s: %v", file.Name, file.Err)
			if hint := hintFor(file.Err); hint != "" {
				note("%s", hint)
			}
		}
	}
	if skipped > mostSkippedNotes {
		note("Skipped %s more.", wording.Count(int64(skipped-mostSkippedNotes), "file"))
	}
}

// ingested is what a pass reports.
type ingested struct {
	Table        string  `iceberg:"table"`
	Created      bool    `iceberg:"created"`
	SnapshotID   *string `iceberg:"snapshot_id"`
	AddedRows    int64   `iceberg:"added_rows"`
	LoadedFiles  int64   `iceberg:"loaded_files"`
	KnownFiles   int64   `iceberg:"known_files"`
	SkippedFiles int64   `iceberg:"skipped_files"`
	ChangedFiles int64   `iceberg:"changed_files"`
	FailedFiles  int64   `iceberg:"failed_files"`
	Branch       string  `iceberg:"branch"`
	DryRun       bool    `iceberg:"dry_run"`

	QuarantinedRows int64 `iceberg:"quarantined_rows"`
}

func (a *app) reportPass(ctx context.Context, name string, flags *loadFlags, pass ingest.Pass) {
	f := &flags.write
	count := func(status ingest.FileStatus) int64 { return int64(pass.Count(status)) }
	r := ingested{
		Table: name, Branch: f.branchName(), DryRun: f.dryRun, KnownFiles: int64(pass.Known), LoadedFiles: count(ingest.FileLoaded),
		SkippedFiles: count(ingest.FileSkipped), ChangedFiles: count(ingest.FileChanged), FailedFiles: count(ingest.FileFailed),
	}
	for _, load := range pass.Loads {
		f.noteEvolved(load.Evolved)
		r.Created, r.AddedRows, r.SnapshotID = r.Created || load.Created, r.AddedRows+load.AddedRows, idOrNull(load.SnapshotID)
		r.QuarantinedRows += load.Quarantined
	}
	what := fmt.Sprintf("%s of %s into", wording.Count(r.AddedRows, "row"), wording.Count(r.LoadedFiles, "file"))
	sentence := f.verb("Loaded ", "load ") + what + " " + f.target(name)
	switch {
	case r.LoadedFiles == 0:
		sentence = "No new files for " + f.target(name)
	case r.Created:
		sentence = f.verb("Created "+name+" and loaded ", "create "+name+" and load ") + what + " it"
	}
	if r.SnapshotID != nil {
		sentence += " in snapshot " + *r.SnapshotID
	}
	report(ctx, a, r, "%s%s.%s", sentence, when(r.KnownFiles > 0, "; "+wording.Count(r.KnownFiles, "file")+" loaded before"),
		f.quarantined(r.QuarantinedRows, string(flags.quarantine)))
}
