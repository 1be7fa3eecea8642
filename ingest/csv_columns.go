package ingest

import "unicode/utf8"

// fillByColumn adds the records of c to row through a [columnRun] for each column.
// If it reports false, row is spoilt.
func (f *csvFile) fillByColumn(c chunk, h header, positions []int, row *builder) bool {
	columns := make([]*builder, len(positions))
	for i, position := range positions {
		columns[i] = row.children[position]
	}
	runs := newRuns(columns, f.delimiter < utf8.RuneSelf && utf8.Valid(c.data))
	err := f.eachRecord(c, h, func(cells []cell) (err error) {
		runs := runs[:len(cells)]
		for i := range cells {
			if run := &runs[i]; cells[i].text == "" || run.column.leaf == nil {
				if err = run.convert(); err == nil {
					err = run.column.appendCell(cells[i])
				}
			} else if run.add(cells[i].text) {
				err = run.convert()
			}
			if err != nil {
				return err
			}
		}
		if len(cells) < len(row.children) {
			return row.endStruct()
		}
		row.length++
		return nil
	})
	return err == nil && convertAll(runs) == nil
}
