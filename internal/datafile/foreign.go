package datafile

import (
	"errors"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/storage"
)

// MayBeForeign tells whether a file may hold rows that no Iceberg engine wrote. Those
// engines give field IDs to Parquet's columns; ORC and Avro files are not looked into.
func MayBeForeign(file storage.File, name string) (foreign bool, err error) {
	f := newFile(file, name)
	defer f.explain(&err)
	head, err := f.src.read(span{0, min(4, f.src.size)})
	if magic := string(head); err != nil || magic != "PAR1" {
		return strings.HasPrefix(magic, "ORC") || magic == "Obj\x01" || magic == "PARE", err
	}
	footer, err := readFooter(&f.src)
	switch {
	case errors.Is(err, ErrDamaged): // as a writer that was killed leaves it
		return false, nil
	case err != nil:
		return false, err
	}
	return !slices.ContainsFunc(footer.root.children, func(column *fileNode) bool { return column.id > 0 }), nil
}
