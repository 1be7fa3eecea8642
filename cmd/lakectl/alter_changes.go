package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// A changeForm is one kind of change on alter's command line.
type changeForm struct {
	name, arguments, help string
	parse                 func(w *words) table.Alteration
}

func changeForms() []changeForm {
	return []changeForm{
		{"add-column", "NAME TYPE", "a.b adds to a struct; then 'not null' and 'default VALUE', if wanted", parseAdd},
		{"rename-column", "COL NEW", "files and structs can go on using the old name", func(w *words) table.Alteration {
			return table.RenameColumn(w.next(), w.next())
		}},
		{"drop-column", "COL", "", func(w *words) table.Alteration { return table.DropColumn(w.next()) }},
		{"widen-column", "COL TYPE", "int to long, float to double, a longer decimal", func(w *words) table.Alteration {
			return table.WidenColumn(w.next(), w.nextType())
		}},
		{"move-column", "COL PLACE", "first, last, before COL or after COL", parseMove},
		{"make-optional", "COL", "let a column be null", func(w *words) table.Alteration { return table.MakeOptional(w.next()) }},
		{"set-default", "COL VALUE", "for later rows that leave the column out", func(w *words) table.Alteration {
			return table.SetDefault(w.next(), w.next())
		}},
		{"drop-default", "COL", "", func(w *words) table.Alteration { return table.SetDefault(w.next(), nil) }},
		{"comment", "COL TEXT", "document a column", func(w *words) table.Alteration { return table.DocumentColumn(w.next(), w.next()) }},
		{"key", "COLS", "the columns that identify a row; '' for none", parseKey},
		{"partition", "SPEC", "for new files; '' for none", func(w *words) table.Alteration { return table.SetPartitioning(w.next()) }},
		{"sort", "ORDER", "for new files; '' for none", func(w *words) table.Alteration { return table.SetSortOrder(w.next()) }},
		{"set", "K=V...", "set table properties", parseSet},
		{"unset", "K", "remove a table property", func(w *words) table.Alteration { return table.UnsetProperties(w.next()) }},
		{"upgrade", "N", "raise the format version", parseUpgrade},
	}
}

// words are the arguments that remain, and the first fault among those taken.
type words struct {
	rest []string
	err  error
}

func (w *words) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *words) next() string {
	if len(w.rest) == 0 {
		w.fail(errors.New("an argument is missing"))
		return ""
	}
	word := w.rest[0]
	w.rest = w.rest[1:]
	return word
}

func (w *words) nextType() schema.Type {
	text := w.next()
	if strings.HasSuffix(strings.ToLower(text), "not null") {
		w.fail(errors.New("a column cannot be made required, since the rows so far may have no value for it"))
	}
	t, err := schema.ParseType(text)
	w.fail(err)
	return t
}

// accept takes the next words if they spell phrase, as one argument or as several.
func (w *words) accept(phrase string) bool {
	for n := 1; n <= min(len(w.rest), len(strings.Fields(phrase))); n++ {
		if strings.EqualFold(strings.Join(w.rest[:n], " "), phrase) {
			w.rest = w.rest[n:]
			return true
		}
	}
	return false
}

// parseAdd takes "not null" and a default inside the type's argument, as --schema
// has them, or as arguments of their own.
func parseAdd(w *words) table.Alteration {
	name := w.next()
	f, err := schema.ParseColumn(w.next())
	w.fail(err)
	var opts []table.ColumnOption
	if f.WriteDefault != nil {
		opts = append(opts, table.Default(fmt.Sprint(f.WriteDefault)))
	}
	for {
		switch {
		case w.accept("not null"):
			f.Required = true
		case w.accept("default"):
			opts = append(opts, table.Default(w.next()))
		case f.Required && opts == nil:
			w.fail(errors.New("a column cannot be made required without a default, since the rows so far have no value for it"))
			return table.Alteration{}
		case f.Required:
			return table.AddColumn(name, f.Type, append(opts, table.NotNull())...)
		default:
			return table.AddColumn(name, f.Type, opts...)
		}
	}
}

func parseMove(w *words) table.Alteration {
	column := w.next()
	switch w.next() {
	case "first":
		return table.MoveColumnFirst(column)
	case "last":
		return table.MoveColumnLast(column)
	case "before":
		return table.MoveColumnBefore(column, w.next())
	case "after":
		return table.MoveColumnAfter(column, w.next())
	}
	w.fail(errors.New("the place is first, last, before COL or after COL"))
	return table.Alteration{}
}

func parseKey(w *words) table.Alteration {
	var columns columnsFlag
	if text := w.next(); text != "" {
		w.fail(columns.Set(text))
	}
	return table.SetKey(columns...)
}

func parseSet(w *words) table.Alteration {
	var properties pairsFlag
	for more := true; more; more = len(w.rest) > 0 && strings.Contains(w.rest[0], "=") {
		w.fail(properties.Set(w.next()))
	}
	return table.SetProperties(properties)
}

func parseUpgrade(w *words) table.Alteration {
	version, err := strconv.Atoi(w.next())
	if err != nil {
		w.fail(errors.New("the version is a number, such as 3"))
	}
	return table.UpgradeFormat(version)
}

func parseChanges(args []string) ([]table.Alteration, error) {
	forms := map[string]changeForm{}
	var names []string
	for _, form := range changeForms() {
		forms[form.name], names = form, append(names, form.name)
	}
	var changes []table.Alteration
	for w := (&words{rest: args}); len(w.rest) > 0; {
		name := w.next()
		form, known := forms[name]
		if !known {
			return nil, usagef("%q is not a change; there are %s. Put a value that has spaces in quotes", name, strings.Join(names, ", "))
		}
		if changes = append(changes, form.parse(w)); w.err != nil {
			return nil, usagef("%s %s: %w", form.name, form.arguments, w.err)
		}
	}
	return changes, nil
}

func changesHelp() string {
	var b strings.Builder
	for _, form := range changeForms() {
		fmt.Fprintln(&b, strings.TrimRight(fmt.Sprintf("  %-24s%s", form.name+" "+form.arguments, form.help), " "))
	}
	return b.String()
}
