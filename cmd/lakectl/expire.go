package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/table"
)

type expireFlags struct {
	write      writeFlags
	olderThan  textFlag
	retainLast numberFlag
}

func (a *app) expireCommand() *cobra.Command {
	var f expireFlags
	cmd := &cobra.Command{
		Use:   "expire TABLE",
		Short: "Forget old snapshots, and delete the files that only they need",
		Long: `Forget old snapshots, and delete the files that only they need. Time travel,
rollback and revert can no longer reach them.

Without flags, the table's history.expire.* properties say what stays: by default,
five days. A branch's own retention comes before the flags. Tags, the newest
snapshot of each branch, and what a consumer has not yet read always stay.`,
		Example: `  lakectl expire sales.orders --dry-run
  lakectl expire sales.orders --older-than 2d --retain-last 100`,
		Args:              arguments,
		ValidArgsFunction: a.completeTable,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.expire(ctx, args[0], &f) }),
	}
	cmd.Flags().Var(&f.olderThan, "older-than", "expire snapshots older than `AGE`, such as 5d, or than a time")
	cmd.Flags().Var(&f.retainLast, "retain-last", "keep each branch's newest N snapshots, however old")
	f.write.register(a, cmd, withDryRun)
	return cmd
}

func (f *expireFlags) options(zone *time.Location) (o maintenance.ExpireOptions, err error) {
	if o.RetainLast = int(f.retainLast.value); f.retainLast.given && o.RetainLast < 1 {
		return o, usagef("--retain-last must be at least 1: a branch always keeps its newest snapshot")
	}
	if f.olderThan == "" {
		return o, nil
	}
	if age, err := table.ParseDuration(string(f.olderThan)); err == nil {
		o.OlderThan = time.Now().Add(-age)
		return o, nil
	}
	switch o.OlderThan, err = table.ParseTime(string(f.olderThan), zone); {
	case err != nil:
		return o, usagef("--older-than %q is neither an age like 5d nor a time like '2026-07-25 10:00'", f.olderThan)
	case o.OlderThan.After(time.Now()):
		return o, usagef("--older-than %s is in the future", f.olderThan)
	case o.OlderThan.IsZero():
		o.OlderThan = time.Unix(0, 0) // the zero time would mean the table's default
	}
	return o, nil
}

type expired struct {
	Table       string   `iceberg:"table"`
	Expired     int64    `iceberg:"expired_snapshots"`
	Kept        int64    `iceberg:"kept_snapshots"`
	Refs        []string `iceberg:"expired_refs"`
	HeldBy      []string `iceberg:"held_by_consumers"`
	Files       int64    `iceberg:"deleted_files"`
	DataFiles   int64    `iceberg:"deleted_data_files"`
	Bytes       int64    `iceberg:"deleted_bytes"`
	SparedFiles int64    `iceberg:"spared_files"`
	DryRun      bool     `iceberg:"dry_run"`
}

func (a *app) expire(ctx context.Context, name string, f *expireFlags) error {
	t, err := a.openTable(ctx, name, []table.Option{table.Timezone(a.zone.location), a.progress.titled("deleting files")})
	if err != nil {
		return err
	}
	zone, err := t.Zone(ctx)
	if err != nil {
		return err
	}
	o, err := f.options(zone)
	if err != nil {
		return err
	}
	plan, err := maintenance.PlanExpiry(ctx, t, o)
	if err != nil {
		return err
	}
	run := plan.Preview
	if !f.write.dryRun {
		run = plan.Run
		a.progress.begin()
	}
	done, err := run(ctx)
	if a.progress.end(); err != nil && done.Expired == 0 {
		return err
	}
	a.reportExpiry(ctx, name, done, &f.write)
	if err != nil {
		return partlyDone{err}
	}
	return nil
}

func (a *app) reportExpiry(ctx context.Context, name string, done maintenance.ExpiryReport, f *writeFlags) {
	result := expired{
		name, int64(done.Expired), int64(done.Kept), append([]string{}, done.Refs...), append([]string{}, done.HeldBy...),
		done.Files, done.ByKind[maintenance.DataFile], done.Bytes, done.Spared, f.dryRun,
	}
	if done.Expired+len(done.Refs) == 0 {
		report(ctx, a, result, "Nothing to expire: %s keeps its %s.", name, wording.Count(result.Kept, "snapshot"))
	} else {
		report(ctx, a, result, "%s %s of %s, keeping %d, and %s %s (%s)%s.",
			f.verb("Expired", "expire"), wording.Count(result.Expired, "snapshot"), name, done.Kept,
			"delete"+when(!f.dryRun, "d"), wording.Count(done.Files, "file"), joinPresent(wording.Count(result.DataFiles, "data file"), wording.Bytes(done.Bytes)),
			when(len(done.Refs) > 0, "; branches and tags past their age: "+strings.Join(done.Refs, ", ")))
	}
	if !a.forPeople() {
		return
	}
	if len(done.HeldBy) > 0 {
		note("Older snapshots stay for consumers that have yet to read them: %s.", strings.Join(done.HeldBy, ", "))
	}
	if done.Spared > 0 {
		first := done.SparedFiles[0]
		note("Spared %s that the table may not delete, such as %s: %s.", wording.Count(done.Spared, "file"), first.Location, first.Reason)
	}
}
