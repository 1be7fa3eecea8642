package ingest

import (
	"unicode/utf8"

	"github.com/lakekit/lakekit/schema"
)

// runCells is about how many cells are gathered before they are converted: enough
// for tight loops, and few enough to stay in the nearest cache.
const runCells = 1024

// columnRun holds the latest cells of a column, none of them empty.
type columnRun struct {
	column *builder
	texts  []string
	// verbatim is set for strings that are known to be UTF-8.
	verbatim bool
}

func (r *columnRun) convert() error {
	texts := r.texts
	r.texts = texts[:0]
	r.column.length += len(texts)
	if r.verbatim {
		r.column.leaf.AppendStrings(texts)
		return nil
	}
	return r.column.leaf.AppendParsed(texts, r.column.parse)
}

// add takes an empty or nested cell, which ends the run.
func (r *columnRun) add(field cell) error {
	if len(r.texts) > 0 {
		if err := r.convert(); err != nil {
			return err
		}
	}
	return r.column.appendCell(field)
}

// fillByColumn adds the records of c to row, converting many cells of one column at
// a time. That is the quick way, but it cannot tell which row is the first bad one:
// if it reports false, row is spoilt, and the chunk must be read row by row.
func (f *csvFile) fillByColumn(c chunk, h header, positions []int, row *builder) bool {
	length := max(16, runCells/len(positions))
	runs, room := make([]columnRun, len(positions)), make([]string, length*len(positions))
	isUTF8 := f.delimiter < utf8.RuneSelf && utf8.Valid(c.data)
	for i, position := range positions {
		column := row.children[position]
		runs[i] = columnRun{column, room[i*length:][:0:length], isUTF8 && column.kind == schema.KindString}
	}
	rows := 0
	err := f.eachRecord(c, h, func(cells []cell) (err error) {
		rows++
		for i := range cells {
			if run := &runs[i]; cells[i].text == "" || run.column.leaf == nil {
				err = run.add(cells[i])
			} else if run.texts = append(run.texts, cells[i].text); len(run.texts) == length {
				err = run.convert()
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	for i := 0; i < len(runs) && err == nil; i++ {
		if len(runs[i].texts) > 0 {
			err = runs[i].convert()
		}
	}
	if len(positions) == len(row.children) {
		row.length = rows
	}
	for row.length < rows && err == nil { // the columns that the file lacks
		err = row.endStruct()
	}
	return err == nil
}
