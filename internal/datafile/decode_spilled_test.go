package datafile

import (
	"os"
	"testing"

	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"pgregory.net/rapid"
)

func TestPagesKeptInTemporaryFilesReadAlike(t *testing.T) {
	folder, usual := t.TempDir(), hugePageBytes
	t.Setenv("TMPDIR", folder)
	rapid.Check(t, func(t *rapid.T) {
		s, b := drawRows(t)
		data := writeWithArrow(t, cleaned(t, s, b), arrowparquet.WithCompression(compress.Codecs.Zstd),
			arrowparquet.WithDictionaryDefault(rapid.Bool().Draw(t, "dictionary")))
		hugePageBytes = 0
		defer func() { hugePageBytes = usual }()
		checkRandomScans(t, s, b, data)
	})
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("left %v: %v", left, err)
	}
}
