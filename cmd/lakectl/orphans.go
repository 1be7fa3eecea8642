package main

import (
	"context"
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
