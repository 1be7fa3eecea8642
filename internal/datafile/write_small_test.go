package datafile

import (
	"errors"
	"io"
	"testing"

	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/schema"
)

func TestSmallFilesAreCompressedToo(t *testing.T) {
	s, err := schema.Parse(orders.DDL)
	if err != nil {
		t.Fatal(err)
	}
	sizeWith := func(codec string, rows int) int64 {
		e, err := NewEncoder(s, map[string]string{codecProperty: codec})
		if err != nil {
			t.Fatal(err)
		}
		b, w := e.NewBuffer(), e.NewWriter(io.Discard)
		if err := errors.Join(e.Scatter(orders.Batches(rows, rows, 1)[0], []Share{{To: b}}), w.Write(b, 0)); err != nil {
			t.Fatal(err)
		}
		summary, err := w.Close()
		if err != nil {
			t.Fatal(err)
		}
		return summary.Size
	}
	var smaller int64
	for _, rows := range []int{100, 250, 374, 600, 1100} {
		size, plain := sizeWith("zstd", rows), sizeWith("none", rows)
		if size > plain*3/4 || size < smaller {
			t.Errorf("%d rows take %d bytes: uncompressed they take %d, and fewer rows take %d", rows, size, plain, smaller)
		}
		smaller = size
	}
}
