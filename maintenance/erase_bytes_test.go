package maintenance_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/lakekit/lakekit/internal/avro"
	"github.com/lakekit/lakekit/internal/tabletest"
)

// erasedValue is longer than a bound, and sorts last, so that bounds show its start.
const erasedValue = "zelda.forgotten.person"

// erasedForms are the ways in which a file can spell the value, or enough of it.
func erasedForms() [][]byte {
	start := []byte(erasedValue[:12])
	return [][]byte{start, base64.StdEncoding.AppendEncode(nil, start)}
}

// erasedInFile tells whether a file's name or content has the value, once unpacked.
func erasedInFile(t *testing.T, name string, data []byte) bool {
	t.Helper()
	all := bytes.NewBufferString(name)
	all.Write(data)
	switch {
	case bytes.HasPrefix(data, []byte("PAR1")):
		file := tabletest.Must(parquet.OpenFile(bytes.NewReader(data), int64(len(data))))(t)
		for _, group := range file.RowGroups() {
			rows, buffer := group.Rows(), make([]parquet.Row, 64)
			var n int
			for err := error(nil); !errors.Is(err, io.EOF); {
				if n, err = rows.ReadRows(buffer); err != nil && !errors.Is(err, io.EOF) {
					t.Fatal(err)
				}
				for _, row := range buffer[:n] {
					for _, v := range row {
						fmt.Fprintln(all, v.String())
					}
				}
			}
			rows.Close()
		}
	case bytes.HasPrefix(data, []byte("Obj\x01")):
		all.Write(erasedAvroBlocks(t, data))
	case bytes.HasPrefix(data, []byte{0x1f, 0x8b}):
		tabletest.Must(all.ReadFrom(tabletest.Must(gzip.NewReader(bytes.NewReader(data)))(t)))(t)
	}
	for _, form := range erasedForms() {
		if bytes.Contains(all.Bytes(), form) {
			return true
		}
	}
	return false
}

func erasedAvroBlocks(t *testing.T, data []byte) (inflated []byte) {
	t.Helper()
	container := tabletest.Must(avro.Open(data))(t)
	for _, block := range container.Blocks {
		content, err := container.Read(block, nil, func(*avro.Cursor) {})
		if len(content) == 0 { // otherwise it only complains that no record was read
			t.Fatal(err)
		}
		inflated = append(inflated, content...)
	}
	return inflated
}

// erasedTraces returns the files and folders under dir that have the value.
func erasedTraces(t *testing.T, dir string) (found []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(path)
		}
		if err == nil && erasedInFile(t, path, data) {
			found = append(found, strings.TrimPrefix(path, dir))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}
