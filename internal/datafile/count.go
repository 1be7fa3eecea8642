package datafile

import "github.com/lakekit/lakekit/storage"

// CountRows returns the rows of a Parquet file that no manifest describes.
func CountRows(file storage.File, name string) (rows int64, err error) {
	f := newFile(file, name)
	defer f.explain(&err)
	footer, err := readFooter(&f.src)
	if err != nil {
		return 0, err
	}
	return footer.Rows, nil
}
