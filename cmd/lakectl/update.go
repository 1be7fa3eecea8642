package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/table"
)

func (a *app) updateCommand() *cobra.Command {
	var f editFlags
	set := setFlag{}
	cmd := &cobra.Command{
		Use:   "update TABLE",
		Short: "Set columns in the rows that match a condition",
		Long: `Set columns in the rows for which --where is true, in one commit. Rows that have
those values already are left alone, so running it twice changes nothing more.
Either --where or --all is needed.

VALUE is a constant: null, 'text in quotes', or as it would stand in a CSV file.`,
		Example: `  lakectl update sales.orders --set status=shipped --set shipped_on=2026-07-25 --where 'id in (7, 9)'
  lakectl update sales.orders --set home.phone=null --where "customer = 'c41'" --dry-run`,
		Args:              arguments,
		ValidArgsFunction: a.completeTable,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.update(ctx, args[0], set, &f) }),
	}
	cmd.Flags().Var(set, "set", "give a column a value; may be repeated")
	f.register(a, cmd)
	return cmd
}

func (a *app) update(ctx context.Context, name string, set setFlag, f *editFlags) error {
	if len(set) == 0 {
		return usagef("say what to change with --set COL=VALUE")
	}
	f.write.batch.operation = []string{"update", f.rows.where.String(), fmt.Sprintf("%q", map[string]any(set))}
	w, err := a.edit(ctx, name, f, func(t *table.Table, where table.Condition) (table.Commit, error) {
		return t.Update(ctx, table.Set(set), where)
	})
	if err != nil {
		return err
	}
	a.reportWritten(ctx, &f.write, w, phrase{
		did: "updated", do: "update", rows: wording.Count(w.UpdatedRows, "row") + " of",
		noRows: "no rows of", whyNone: "none matches, or all that do have those values",
	})
	return nil
}

// setFlag gathers a repeated COL=VALUE.
type setFlag table.Set

func (f setFlag) Type() string   { return "COL=VALUE" }
func (f setFlag) String() string { return "" }

func (f setFlag) Set(text string) error {
	name, value, found := strings.Cut(text, "=")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	switch _, repeated := f[name]; {
	case !found || name == "":
		return errors.New("write COL=VALUE")
	case repeated:
		return errors.New("the column is set twice")
	case value == "": // as an unset shell variable leaves it
		return errors.New("write null for no value, or '' for empty text")
	case strings.EqualFold(value, "null"):
		f[name] = nil
	case regexp.MustCompile(`^'([^']|'')*'$`).MatchString(value):
		f[name] = strings.ReplaceAll(value[1:len(value)-1], "''", "'")
	case regexp.MustCompile(`^'|,\s*[\w.]+\s*=`).MatchString(value):
		return errors.New("give each column a --set of its own; if this is one value, put it in single quotes and double those inside")
	default:
		f[name] = value
	}
	return nil
}
