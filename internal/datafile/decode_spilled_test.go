package datafile

import (
	"os"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"pgregory.net/rapid"
)

func TestPagesKeptInTemporaryFilesReadAlike(t *testing.T) {
	folder, usual := t.TempDir(), hugePageBytes
	t.Setenv("TMPDIR", folder)
	hugePageBytes = 0
	t.Cleanup(func() { hugePageBytes = usual })
	rapid.Check(t, func(t *rapid.T) {
		s, b := drawRows(t)
		data := writeWithArrow(t, []arrow.RecordBatch{b}, arrowparquet.WithCompression(compress.Codecs.Zstd),
			arrowparquet.WithDictionaryDefault(rapid.Bool().Draw(t, "dictionary")))
		checkRandomScans(t, s, b, data)
	})
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("left %v: %v", left, err)
	}
}
