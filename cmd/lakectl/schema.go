package main

import (
	"context"
	"go/token"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

func (a *app) schemaCommand() *cobra.Command {
	var at, diff textFlag
	var asGo bool
	cmd := &cobra.Command{
		Use:   "schema TABLE",
		Short: "Show a table's fields with their IDs",
		Example: `  lakectl schema sales.orders
  lakectl schema sales.orders --at 2026-07-25 -o json
  lakectl schema sales.orders --diff '7d ago'
  lakectl schema sales.orders --go > orders/row.go`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableOrFile,
		RunE: a.run(func(ctx context.Context, args []string) error {
			t, err := a.openToRead(ctx, args[0])
			if err != nil {
				return err
			}
			s := t.meta.Schema()
			if at != "" {
				if s, err = t.Scan(table.At(string(at))).Schema(ctx); err != nil {
					return err
				}
			}
			switch {
			case asGo:
				return printGo(s, args[0])
			case diff != "":
				earlier, err := t.Scan(table.At(string(diff))).Schema(ctx)
				if err != nil {
					return err
				}
				return a.printDifferences(ctx, schema.Diff(earlier, s))
			}
			return a.printFields(ctx, listFields(s, "", s.Fields()))
		}),
	}
	cmd.Flags().Var(&at, "at", "show the schema as of `WHEN`")
	cmd.Flags().Var(&diff, "diff", "show what has changed since `WHEN`, by field ID")
	cmd.Flags().BoolVar(&asGo, "go", false, "print a Go struct whose fields are pinned to their IDs")
	cmd.MarkFlagsMutuallyExclusive("diff", "go")
	return cmd
}

// printGo names the package after the table, if a package can have that name.
func printGo(s *schema.Schema, tableName string) error {
	name := strings.ToLower(tableName[strings.LastIndex(tableName, ".")+1:])
	if name = strings.ReplaceAll(name, "_", ""); !token.IsIdentifier(name) || isLocation(tableName) {
		name = "rows"
	}
	source, err := schema.FormatGo(s, name, "Row")
	if err == nil {
		_, err = stdout{}.Write(source)
	}
	return err
}

func (a *app) printDifferences(ctx context.Context, differences []schema.Difference) error {
	type line struct {
		ID     int `iceberg:"id"`
		Column string
		Change string
		From   string
		To     string
	}
	lines := make([]line, len(differences))
	for i, d := range differences {
		lines[i] = line(d)
	}
	if len(lines) == 0 && a.forPeople() {
		note("The schema has not changed.")
		return nil
	}
	return output.Records(ctx, a.printer(nil), lines)
}

type listedField struct {
	ID       int64  `iceberg:"id"`
	Name     string `iceberg:"name"`
	Type     string `iceberg:"type"`
	Required bool   `iceberg:"required"`
	Key      bool   `iceberg:"key"`
	Comment  string `iceberg:"comment"`
	// The defaults are JSON, or empty.
	WriteDefault   string `iceberg:"write_default"`
	InitialDefault string `iceberg:"initial_default"`
}

// listFields returns fields, each followed by those nested in it.
func listFields(s *schema.Schema, prefix string, fields []schema.Field) []listedField {
	var listed []listedField
	for _, f := range fields {
		typeName, children := schema.FormatType(f.Type), schema.Children(f.Type)
		if children != nil {
			typeName = f.Type.Type()
		}
		listed = append(listed, listedField{
			ID: int64(f.ID), Name: prefix + f.Name, Type: typeName,
			Required: f.Required, Key: slices.Contains(s.IdentifierFieldIDs, f.ID), Comment: f.Doc,
			WriteDefault: schema.WriteDefault.Text(f), InitialDefault: schema.InitialDefault.Text(f),
		})
		listed = append(listed, listFields(s, prefix+f.Name+".", children)...)
	}
	return listed
}

func (a *app) printFields(ctx context.Context, fields []listedField) error {
	if !a.forPeople() {
		return output.Records(ctx, a.printer(nil), fields)
	}
	type line struct {
		ID    int64  `iceberg:"id"`
		Name  string `iceberg:"column"`
		Type  string `iceberg:"type"`
		Notes string `iceberg:"notes"`
	}
	lines := make([]line, len(fields))
	for i, f := range fields {
		lines[i] = line{f.ID, f.Name, f.Type, joinPresent(when(f.Key, "key"), when(f.Required, "not null"),
			when(f.WriteDefault != "", "default "+f.WriteDefault),
			when(f.InitialDefault != "" && f.InitialDefault != f.WriteDefault, f.InitialDefault+" in rows from before it was added"), f.Comment)}
	}
	return output.Records(ctx, a.printer(nil), lines)
}
