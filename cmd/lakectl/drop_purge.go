package main

import (
	"context"
	"errors"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/maintenance"
)

func (a *app) purge(ctx context.Context, name catalog.Ident, f *dropFlags) error {
	t, err := a.openToDelete(ctx, name.String())
	if errors.Is(err, catalog.ErrNoTable) {
		switch unfinished, lookErr := maintenance.UnfinishedPurges(ctx, a.catalog, name); {
		case lookErr != nil:
			return lookErr
		case len(unfinished) > 0:
			note("Going on with the interrupted purge of %s, now called %s.", name, unfinished[0])
			t, err = a.openToDelete(ctx, unfinished[0])
		}
	}
	dryRun := f.write.dryRun
	if f.ifExists && catalog.IsMissing(err) {
		report(ctx, a, filesDeleted{Table: name.String(), DryRun: dryRun}, "%s does not exist.", name)
		return nil
	} else if err != nil {
		return err
	}
	plan, err := maintenance.PlanPurge(ctx, t)
	if err != nil {
		return err
	}
	if f.list {
		return a.listDoomed(ctx, plan.ToDelete(ctx))
	}
	done := plan.PurgeReport
	if !dryRun {
		if done, err = plan.Run(ctx); done.Unfinished != "" {
			return partlyDone{err}
		} else if err != nil {
			return err
		}
	}
	report(ctx, a, filesDeleted{name.String(), done.Files, done.Bytes, done.Spared, done.TooRecent, !dryRun, dryRun},
		"%s %s and its %s (%s).", f.write.verb("Deleted", "delete"), name, wording.Count(done.Files, "file"), wording.Bytes(done.Bytes))
	a.noteKept(done.Removal, done.TooRecent)
	if dryRun {
		return a.sampleDoomed(plan.ToDelete(ctx), done.Files)
	}
	return nil
}
