package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// chartFile is where the performance page looks for its chart.
const chartFile = "images/ratios.svg"

// updatePage puts a report's rows into the table of a Markdown page, and draws the page's chart from that table.
func updatePage(path, report string, order []string) error {
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	updated := withRows(string(page), report, order)
	if err := os.WriteFile(path, []byte(updated), 0o600); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(filepath.Dir(path), chartFile), []byte(chart(rowsIn(updated))), 0o600)
}

// A printedRow is a line of the report's table, split into its cells.
type printedRow []string

const printedCells = 8

func (r printedRow) name() string    { return strings.Trim(r[0], "`") }
func (r printedRow) ratios() string  { return r[6] }
func (r printedRow) verdict() string { return r[7] }

func parseRow(line string) (r printedRow, ok bool) {
	r = strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "| "), " |\n"), " | ")
	return r, strings.HasPrefix(line, "| `") && len(r) == printedCells
}

func rowsIn(text string) (rows []printedRow) {
	for line := range strings.Lines(text) {
		if r, ok := parseRow(line); ok {
			rows = append(rows, r)
		}
	}
	return rows
}

// withRows keeps the page's own row wherever the report has none that was judged.
func withRows(page, report string, order []string) string {
	judged := slices.DeleteFunc(rowsIn(report), func(r printedRow) bool {
		return r.verdict() == notJudged || strings.HasPrefix(r.verdict(), skipped)
	})
	latest := map[string]printedRow{}
	for _, r := range slices.Concat(rowsIn(page), judged) {
		latest[r.name()] = r
	}
	var out strings.Builder
	for line := range strings.Lines(page) {
		if _, isRow := parseRow(line); !isRow {
			out.WriteString(line)
			continue
		}
		for _, name := range order {
			if r, ok := latest[name]; ok {
				printCells(&out, r...)
			}
		}
		order = nil
	}
	return out.String()
}
