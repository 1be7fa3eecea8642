package main

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/table"
)

func (a *app) maintainCommand() *cobra.Command {
	var o maintenance.MaintainOptions
	var limit ageFlag
	cmd := &cobra.Command{
		Use:   "maintain [TABLE|NAMESPACE]",
		Short: "Expire, remove orphans, compact and rewrite manifests, where needed",
		Long: `Do the routine upkeep of a table, of a namespace and those below it, or of every table:
expire snapshots by each table's retention, remove orphans that are over three days old,
and compact files and rewrite manifests where that is worth it.

It is safe beside writers and readers. One table's failure does not stop the rest; the
exit status is then 6, as it is when the time limit ends the run. The table property
lakekit.maintain.skip lists steps to leave out, or says "all".`,
		Example: `  lakectl maintain --dry-run
  lakectl maintain sales --time-limit 2h -o json`,
		Args:              arguments,
		ValidArgsFunction: a.completeTable,
		RunE: a.run(func(ctx context.Context, args []string) error {
			target := ""
			if len(args) > 0 {
				// An unset variable in a script must not pass for every table.
				if target = args[0]; target == "" {
					return usagef("the name is empty; leave it out to maintain every table")
				}
			}
			o.TimeLimit = time.Duration(limit)
			return a.maintain(ctx, target, o)
		}),
	}
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "report what would be done, and change nothing")
	cmd.Flags().Var(&limit, "time-limit", "stop after this long, keeping what is done")
	return cmd
}

func (a *app) maintain(ctx context.Context, target string, o maintenance.MaintainOptions) error {
	cat, err := a.openCatalog(ctx)
	if err != nil {
		return err
	}
	if a.absentCatalog != "" { // a scheduled run in the wrong folder must not look healthy
		return errors.New("there is no catalog in " + a.absentCatalog + "; name one with --warehouse or --uri")
	}
	o.Open = func(name string) []table.Option {
		return []table.Option{a.progress.titled(name)}
	}
	a.progress.begin()
	done, err := maintenance.Maintain(ctx, cat, target, o)
	if a.progress.end(); err != nil && !errors.Is(err, maintenance.ErrPartlyMaintained) {
		return err
	}
	for _, t := range done.Tables {
		for i := range t.Steps {
			step := &t.Steps[i]
			if step.Reason = wording.Redact(step.Reason); step.Status == maintenance.MaintainFailed {
				note("%s: %s failed: %s", t.Table, step.Step, step.Reason)
			}
		}
	}
	if err := a.printMaintained(context.WithoutCancel(ctx), done); err != nil && !errors.Is(err, errReaderLeft) {
		complain("the report could not be printed: %v", err)
	}
	if err != nil {
		return partlyDone{err}
	}
	return nil
}

type maintainedLine struct {
	Table   string `iceberg:"table"`
	Step    string `iceberg:"step"`
	Status  string `iceberg:"status"`
	Details string `iceberg:"details"`
}

type maintainedRecord struct {
	Table            string  `iceberg:"table"`
	Step             string  `iceberg:"step"`
	Status           string  `iceberg:"status"`
	Reason           string  `iceberg:"reason"`
	Seconds          float64 `iceberg:"seconds"`
	SnapshotsExpired int64   `iceberg:"snapshots_expired"`
	FilesDeleted     int64   `iceberg:"files_deleted"`
	BytesDeleted     int64   `iceberg:"bytes_deleted"`
	FilesRewritten   int64   `iceberg:"files_rewritten"`
	FilesWritten     int64   `iceberg:"files_written"`
}

func (a *app) printMaintained(ctx context.Context, done maintenance.MaintainReport) error {
	if a.format.Format == output.JSON {
		text, err := json.Marshal(done)
		if err != nil {
			return err
		}
		return a.printer(nil).WriteText(append(text, '\n'))
	}
	var lines []maintainedLine
	var records []maintainedRecord
	for _, t := range done.Tables {
		// People never made a ledger, so they hear of one only if it needed something.
		if t.Status == maintenance.MaintainNotNeeded && !strings.HasPrefix(t.Table, catalog.LedgerNamespace+".") {
			lines = append(lines, maintainedLine{Table: t.Table, Status: string(t.Status)})
		}
		for _, s := range t.Steps {
			if s.Status != maintenance.MaintainNotNeeded || s.Reason != "" {
				lines = append(lines, maintainedLine{t.Table, s.Step, string(s.Status), stepDetails(s)})
			}
			records = append(records, maintainedRecord{
				t.Table, s.Step, string(s.Status), s.Reason, s.Seconds, s.SnapshotsExpired, s.FilesDeleted, s.BytesDeleted, s.FilesRewritten, s.FilesWritten,
			})
		}
	}
	if a.forPeople() {
		return output.Records(ctx, a.printer(nil), lines)
	}
	return output.Records(ctx, a.printer(nil), records)
}

func stepDetails(s maintenance.MaintainStep) string {
	return joinPresent(s.Counts(), when(s.Status != maintenance.MaintainFailed, s.Reason))
}
