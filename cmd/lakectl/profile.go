package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/quality"
	"github.com/lakekit/lakekit/schema"
)

type profileFlags struct {
	scan  scanFlags
	at    textFlag
	quick bool
}

func (a *app) profileCommand() *cobra.Command {
	var f profileFlags
	cmd := &cobra.Command{
		Use:   "profile TABLE",
		Short: "Show each column's nulls, distinct count, range and common values",
		Long: `Show each column's nulls, distinct count, range and most common values. TABLE may
be a metadata file.

Figures are exact unless they are marked: ~ is an estimate, for a column with more
values than fit in memory, and ≥ and ≤ are bounds.

--quick gives nulls and ranges alone, from metadata. It reads only the files that
have deletes, match --where in part, or lack statistics.`,
		Example: `  lakectl profile air.flights
  lakectl profile air.flights --where "origin = 'SFO'" --select delay,destination
  lakectl profile air.flights --at '1d ago' --quick -o json`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableOrFile,
		Annotations:       map[string]string{printsRows: "yes"},
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.profile(ctx, args[0], &f) }),
	}
	cmd.Flags().Var(&f.at, "at", "profile the table as of `WHEN`")
	a.completeRefFlag(cmd, "at", anyRef)
	cmd.Flags().Var(&f.scan.where, "where", "profile the rows for which a SQL condition is true; may be repeated")
	cmd.Flags().Var(&f.scan.columns, "select", "profile only these columns, as in 'id, home.city'")
	cmd.Flags().BoolVar(&f.quick, "quick", false, "give only nulls and ranges, which metadata mostly settles")
	return cmd
}

func (a *app) profile(ctx context.Context, name string, f *profileFlags) error {
	if a.binaryToTerminal() {
		return errNotText(a.format.Format)
	}
	a.progress.begin()
	t, err := a.openToRead(ctx, name, a.progress.titled("Profiling"))
	if err != nil {
		return err
	}
	profile := quality.Profile
	if f.quick {
		profile = quality.QuickProfile
	}
	p, err := profile(ctx, t.Table, append(f.scan.options(), pointAt(f.at))...)
	if a.progress.end(); err != nil {
		return err
	}
	if a.forPeople() {
		return a.printProfile(ctx, p, f.quick)
	}
	records := make([]profileRecord, len(p.Columns))
	for i, c := range p.Columns {
		records[i] = profileRecord{
			c.Name, schema.FormatType(c.Type), p.Rows, c.Nulls, c.NaNs, c.Distinct, c.Min, c.Max,
			append([]quality.CommonValue{}, c.Common...), inexactFigures(c), idOrNull(p.SnapshotID),
		}
	}
	return output.Records(ctx, a.printer(nil), records)
}

type profileRecord struct {
	Column     string                `iceberg:"column"`
	Type       string                `iceberg:"type"`
	Rows       int64                 `iceberg:"rows"`
	Nulls      int64                 `iceberg:"nulls"`
	NaNs       int64                 `iceberg:"nans"`
	Distinct   *int64                `iceberg:"distinct"`
	Min        *string               `iceberg:"min"`
	Max        *string               `iceberg:"max"`
	Common     []quality.CommonValue `iceberg:"common"`
	Estimated  []string              `iceberg:"estimated"`
	SnapshotID *string               `iceberg:"snapshot_id"`
}

func inexactFigures(c quality.ColumnProfile) []string {
	names := []string{when(c.Estimated, "distinct"), when(c.MinIsBound, "min"), when(c.MaxIsBound, "max"), when(c.Estimated, "common")}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

type profileLine struct {
	Column   string `iceberg:"column"`
	Type     string `iceberg:"type"`
	Nulls    string `iceberg:"nulls"`
	Distinct string `iceberg:"distinct"`
	Min      string `iceberg:"min"`
	Max      string `iceberg:"max"`
	Common   string `iceberg:"most common"`
}

type quickProfileLine struct {
	Column string `iceberg:"column"`
	Type   string `iceberg:"type"`
	Nulls  string `iceberg:"nulls"`
	Min    string `iceberg:"min"`
	Max    string `iceberg:"max"`
}

func (a *app) printProfile(ctx context.Context, p quality.TableProfile, quick bool) (err error) {
	var lines []profileLine
	var quickLines []quickProfileLine
	var estimates, bounds bool
	for _, c := range p.Columns {
		l := profileLineOf(c, p.Rows)
		lines, quickLines = append(lines, l), append(quickLines, quickProfileLine{l.Column, l.Type, l.Nulls, l.Min, l.Max})
		estimates, bounds = estimates || c.Estimated, bounds || c.MinIsBound || c.MaxIsBound
	}
	if quick {
		err = output.Records(ctx, a.printer(nil), quickLines)
	} else {
		err = output.Records(ctx, a.printer(nil), lines)
	}
	if err == nil {
		_, err = fmt.Fprintf(stdout{}, "\n%s; read %s of %s.%s%s\n", wording.Count(p.Rows, "row"), humanize.Comma(int64(p.FilesRead)), wording.Count(int64(p.Files), "file"),
			when(estimates, " ~ marks an estimate, and ≥ a count that may be too low."), when(bounds, " ≥ and ≤ mark bounds, which may be cut short."))
	}
	return err
}

func profileLineOf(c quality.ColumnProfile, rows int64) profileLine {
	const commonShown = 3
	l := profileLine{Column: c.Name, Type: schema.FormatType(c.Type), Nulls: humanize.Comma(c.Nulls)}
	if c.Nulls > 0 {
		percent := 100 * c.Nulls / rows // rounded down, so that 100% is all
		l.Nulls += fmt.Sprintf(" (%s%d%%)", when(percent == 0, "<"), max(percent, 1))
	}
	if c.NaNs > 0 {
		l.Nulls += ", " + humanize.Comma(c.NaNs) + " NaN"
	}
	if c.Distinct != nil {
		l.Distinct = when(c.Estimated, "~") + humanize.Comma(*c.Distinct)
	}
	if c.Min != nil {
		l.Min, l.Max = when(c.MinIsBound, "≥ ")+glimpse(*c.Min), when(c.MaxIsBound, "≤ ")+glimpse(*c.Max)
	}
	for _, v := range c.Common[:min(len(c.Common), commonShown)] {
		l.Common = joinPresent(l.Common, fmt.Sprintf("%s (%s%s)", glimpse(v.Value), when(c.Estimated, "≥"), humanize.Comma(v.Count)))
	}
	return l
}

// glimpse cuts a value to the length of a UUID, and shows the space around it.
func glimpse(value string) string {
	short := fmt.Sprintf("%.36s", value)
	if short != value {
		short += "…"
	}
	if value == "" || strings.TrimSpace(value) != value {
		return `"` + short + `"`
	}
	return short
}
