package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/output"
)

// arguments checks a command's arguments against their names, which are spelt
// as in its usage line: TABLE, [NAMESPACE] or FILE...
func arguments(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	switch {
	case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
		return fmt.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
	case len(args) > len(names) && !strings.HasSuffix(cmd.Use, "..."):
		return fmt.Errorf("unexpected argument %q; put a value that has spaces in quotes", args[len(names)])
	}
	return nil
}

type formatFlag struct{ output.Format }

func outputFormats() []string {
	return []string{
		string(output.Table), string(output.JSON), string(output.JSONL), string(output.CSV),
		string(output.Parquet), string(output.Arrow),
	}
}

func (f *formatFlag) Type() string   { return "FORMAT" }
func (f *formatFlag) String() string { return string(f.Format) }

func (f *formatFlag) Set(text string) error {
	if !slices.Contains(outputFormats(), text) {
		return fmt.Errorf("there are %s", strings.Join(outputFormats(), ", "))
	}
	f.Format = output.Format(text)
	return nil
}

func errOnlyRows(format output.Format) error {
	return usagef("-o %s is only for rows; use table, json, jsonl or csv", format)
}

func errNotText(format output.Format) error {
	return usagef("-o %s is not text; send it to a file or a pipe", format)
}

// pairsFlag gathers a repeated K=V. pflag's own would also split values at commas.
type pairsFlag map[string]string

func (f *pairsFlag) Type() string   { return "K=V" }
func (f *pairsFlag) String() string { return "" }

func (f *pairsFlag) Set(text string) error {
	key, value, found := strings.Cut(text, "=")
	if !found || key == "" {
		return errors.New("write KEY=VALUE")
	}
	if *f == nil {
		*f = pairsFlag{}
	}
	(*f)[key] = value
	return nil
}

// textFlag refuses to be empty or repeated. An unset shell variable would
// otherwise pass for no filter, or for the present.
type textFlag string

func (f *textFlag) Type() string   { return "TEXT" }
func (f *textFlag) String() string { return string(*f) }

func (f *textFlag) Set(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return errors.New("it is empty")
	case *f != "":
		return errors.New("it is given twice")
	}
	*f = textFlag(text)
	return nil
}

// conditionsFlag gathers conditions, none of them empty.
type conditionsFlag []string

func (f *conditionsFlag) Type() string { return "EXPR" }

// String returns the condition that holds where all do.
func (f *conditionsFlag) String() string {
	if len(*f) < 2 {
		return strings.Join(*f, "")
	}
	return "(" + strings.Join(*f, ") and (") + ")"
}

func (f *conditionsFlag) Set(text string) error {
	*f = append(*f, text)
	return new(textFlag).Set(text)
}

// numberFlag is in decimal, where pflag would read 010 as 8.
type numberFlag struct {
	value int64
	given bool
}

func (f *numberFlag) Type() string   { return "N" }
func (f *numberFlag) String() string { return "" }

func (f *numberFlag) Set(text string) error {
	value, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return errors.New("write a whole number, 0 or more")
	}
	*f = numberFlag{int64(value), true}
	return nil
}

// listsFlag is conditionsFlag for lists that the library reads.
type listsFlag struct{ conditionsFlag }

func (f *listsFlag) Type() string { return "LIST" }

// columnsFlag gathers names separated by commas, other than those in double quotes.
type columnsFlag []string

func (f *columnsFlag) Type() string   { return "COLUMNS" }
func (f *columnsFlag) String() string { return strings.Join(*f, ",") }

func (f *columnsFlag) Set(text string) error {
	start, quoted := 0, false
	for i, c := range text + "," {
		quoted = quoted != (c == '"')
		if c == ',' && !quoted {
			*f, start = append(*f, strings.TrimSpace(text[start:i])), i+1
		}
	}
	if quoted || slices.Contains(*f, "") {
		return errors.New(`write names with commas between them, and odd ones in "double quotes"`)
	}
	return nil
}
