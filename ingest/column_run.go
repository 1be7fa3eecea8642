package ingest

import "github.com/lakekit/lakekit/schema"

// runCells is about how many values are gathered before they are converted: enough
// for tight loops, and few enough to stay in the nearest cache.
const runCells = 1024

// columnRun holds the latest texts of a primitive column, to convert them together.
// That is the quick way to read a chunk, but it cannot tell which row is the first
// bad one, so after any error the chunk is read again row by row.
type columnRun struct {
	column *builder
	texts  []string
	// verbatim is set for strings that are known to be UTF-8.
	verbatim bool
}

func newRuns(columns []*builder, isUTF8 bool) []columnRun {
	length := max(16, runCells/len(columns))
	runs, room := make([]columnRun, len(columns)), make([]string, length*len(columns))
	for i, column := range columns {
		runs[i] = columnRun{column, room[i*length:][:0:length], isUTF8 && column.kind == schema.KindString}
	}
	return runs
}

// add takes a text, and reports whether the run is now full.
func (r *columnRun) add(text string) (full bool) {
	n := len(r.texts)
	r.texts = r.texts[:n+1]
	r.texts[n] = text
	r.column.length++
	return n+1 == cap(r.texts)
}

// convert empties the run. It must come before anything else is added to the column.
func (r *columnRun) convert() error {
	texts := r.texts
	switch r.texts = texts[:0]; {
	case len(texts) == 0:
		return nil
	case r.verbatim:
		r.column.leaf.AppendStrings(texts)
		return nil
	}
	return r.column.leaf.AppendParsed(texts, r.column.parse)
}

func convertAll(runs []columnRun) error {
	for i := range runs {
		if err := runs[i].convert(); err != nil {
			return err
		}
	}
	return nil
}
