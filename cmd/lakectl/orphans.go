package main

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/table"
)

type orphanFlags struct {
	write     writeFlags
	olderThan time.Duration
	list      bool
}

func (a *app) orphansCommand() *cobra.Command {
	var f orphanFlags
	age := textFlag("")
	cmd := &cobra.Command{
		Use:   "orphans TABLE",
		Short: "Delete the files in a table's folders that it does not use",
		Long: `Delete the files in a table's folders that no snapshot, branch or tag reaches: what
failed writes left, and metadata files that have left the table's log.

It is safe beside writers whose writes take less than --older-than. It deletes
nothing if a file that the table needs is not in the listing, if another table
shares its folders or its UUID, or if the warehouse was moved or copied.`,
		Example: `  lakectl orphans sales.orders --dry-run
  lakectl orphans sales.orders --older-than 7d
  lakectl orphans sales.orders --list -o csv`,
		Args:              arguments,
		ValidArgsFunction: a.completeTable,
		RunE: a.run(func(ctx context.Context, args []string) (err error) {
			if f.olderThan, err = orphanAge(string(age)); err != nil {
				return err
			}
			return a.orphans(ctx, args[0], &f)
		}),
	}
	cmd.Flags().Var(&age, "older-than", "only files last modified more than `AGE` ago, at least 24h (default 3d)")
	cmd.Flags().BoolVar(&f.list, "list", false, "print every orphan, and delete nothing")
	f.write.register(a, cmd, withDryRun)
	return cmd
}

func orphanAge(text string) (time.Duration, error) {
	if text == "" {
		return maintenance.DefaultOrphanAge, nil
	}
	age, err := table.ParseDuration(text)
	if err == nil && age < maintenance.MinOrphanAge {
		err = maintenance.ErrOrphanAge
	}
	if err != nil {
		return 0, usagef("--older-than %s is refused: %w", text, err)
	}
	return age, nil
}

// filesDeleted is the result of orphans and of drop --purge.
type filesDeleted struct {
	Table     string `iceberg:"table"`
	Files     int64  `iceberg:"deleted_files"`
	Bytes     int64  `iceberg:"deleted_bytes"`
	Spared    int64  `iceberg:"spared_files"`
	TooRecent int64  `iceberg:"recent_files"`
	Changed   bool   `iceberg:"changed"`
	DryRun    bool   `iceberg:"dry_run"`
}

func (a *app) orphans(ctx context.Context, name string, f *orphanFlags) error {
	t, err := a.openToDelete(ctx, name)
	if err != nil {
		return err
	}
	plan, err := maintenance.PlanOrphans(ctx, t, maintenance.OrphanOptions{OlderThan: f.olderThan})
	if err != nil {
		return err
	}
	if f.list {
		return a.listDoomed(ctx, plan.Orphans(ctx))
	}
	done, dryRun := plan.OrphanReport, f.write.dryRun
	if !dryRun {
		if done, err = plan.Run(ctx); err != nil && done.Begun {
			return partlyDone{err}
		} else if err != nil {
			return err
		}
	}
	result := filesDeleted{name, done.Files, done.Bytes, done.Spared, done.TooRecent, done.Files > 0 && !dryRun, dryRun}
	if done.Files == 0 {
		report(ctx, a, result, "Nothing to delete among the %s of %s.", wording.Count(done.Listed, "file"), name)
	} else {
		report(ctx, a, result, "%s %s (%s) among the %s of %s.", f.write.verb("Deleted", "delete"),
			wording.Count(done.Files, "orphan"), wording.Bytes(done.Bytes), wording.Count(done.Listed, "file"), name)
	}
	a.noteKept(done.Removal, done.TooRecent)
	if dryRun {
		return a.sampleDoomed(plan.Orphans(ctx), done.Files)
	}
	return nil
}

// openToDelete opens a table whose files are to be listed, which has no total, and then deleted.
func (a *app) openToDelete(ctx context.Context, name string) (*table.Table, error) {
	a.progress.begin()
	return a.openTable(ctx, name, []table.Option{table.OnProgress(func(p table.Progress) {
		if p.Total == 0 {
			a.progress.show("listing files", p.Done, -1, false)
		} else {
			a.progress.show("deleting files", p.Done, p.Total, false)
		}
	})})
}

// filesShown is how many files a message names.
const filesShown = 20

func (a *app) noteKept(r maintenance.Removal, tooRecent int64) {
	if !a.forPeople() {
		return
	}
	if tooRecent > 0 {
		note("Too recent to delete: %s that the table does not use.", wording.Count(tooRecent, "file"))
	}
	if r.Spared > 0 {
		note("Not the table's to delete: %s.", wording.Count(r.Spared, "file"))
	}
	for _, f := range r.SparedFiles[:min(len(r.SparedFiles), filesShown)] {
		note("  %s: %s", f.Location, f.Reason)
	}
}

// sampleDoomed shows people the first of a plan's files.
func (a *app) sampleDoomed(files iter.Seq2[maintenance.File, error], total int64) error {
	if !a.forPeople() {
		return nil
	}
	var shown int64
	for f, err := range files {
		if err != nil {
			return err
		}
		if shown++; shown > filesShown {
			note("  and %s; --list prints them all", wording.Count(total-filesShown, "more file"))
			break
		}
		if _, err := fmt.Fprintln(stdout{}, safeLine("  %s", f.Location)); err != nil {
			return err
		}
	}
	return nil
}

type doomedFile struct {
	Location string `iceberg:"location"`
	Bytes    *int64 `iceberg:"bytes"`
}

// listDoomed prints a plan's files, of which there may be millions.
func (a *app) listDoomed(ctx context.Context, files iter.Seq2[maintenance.File, error]) error {
	a.progress.end()
	return printEach(ctx, a.printer(nil), files, func(f maintenance.File) doomedFile { return doomedFile{f.Location, known(f.Size)} })
}
