package ingest_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/orders"
	"github.com/lakekit/lakekit/internal/output"
)

func BenchmarkText(b *testing.B) {
	s, batches := mustParse(b, orders.DDL), orders.Batches(500_000, 50_000, 1)
	for name, format := range map[string]output.Format{"csv": output.CSV, "jsonl": output.JSONL} {
		var text strings.Builder
		if err := output.Rows(b.Context(), output.Printer{Out: &text, Format: format}, s, func(yield func(arrow.RecordBatch, error) bool) {
			for i := 0; i < len(batches) && yield(batches[i], nil); {
				i++
			}
		}); err != nil {
			b.Fatal(err)
		}
		in := open(b, "orders."+name, text.String())
		b.Run("rows/"+name, func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				for _, err := range in.Rows(b.Context(), s, nil) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
		b.Run("schema/"+name, func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				if _, err := in.Schema(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
