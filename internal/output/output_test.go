package output

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

// repeated returns a batch of one string column, s, that holds text n times.
func repeated(t *testing.T, text string, n int) (*schema.Schema, arrow.RecordBatch) {
	s, err := schema.Parse("s string")
	if err != nil {
		t.Fatal(err)
	}
	values := column.Repeat(arrow.BinaryTypes.String, []byte(text), n)
	return s, array.NewRecordBatch(schema.ToArrow(s), []arrow.Array{values}, int64(n))
}

func TestPrintableEscapesOnlyWhatCouldSteerATerminal(t *testing.T) {
	for text, want := range map[string]string{
		`plain \n "text"`:     `plain \n "text"`,
		"Zürich 東京 \ufffd":    "Zürich 東京 \ufffd",
		"a\r\n\tb\x1b[2J\x7f": `a\r\n\tb\x1b[2J\x7f`,
		"\u009b\u202e\u2028":  `\u009b\u202e\u2028`,
		"\x9b\xff":            `\x9b\xff`,
	} {
		if got := Printable(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTextIsWrittenBeforeTheRowsEnd(t *testing.T) {
	s, batch := repeated(t, "some text", 5000)
	broken := errors.New("broken")
	for _, format := range []Format{Table, CSV, JSON, JSONL} {
		var out strings.Builder
		err := Rows(t.Context(), Printer{Out: &out, Format: format}, s, func(yield func(arrow.RecordBatch, error) bool) {
			for sent := 0; out.Len() == 0; sent++ {
				if sent == 1000 || !yield(batch, nil) {
					return
				}
			}
			yield(nil, broken)
		})
		if !errors.Is(err, broken) || strings.HasSuffix(out.String(), "]\n") {
			t.Errorf("%s: got %v, want an error and unfinished output", format, err)
		}
	}
}

func TestAStringThatIsNotUTF8IsNeverAltered(t *testing.T) {
	s, batch := repeated(t, "caf\xe9", 1)
	write := func(format Format) (string, error) {
		var out strings.Builder
		err := Rows(t.Context(), Printer{Out: &out, Format: format}, s, func(yield func(arrow.RecordBatch, error) bool) { yield(batch, nil) })
		return out.String(), err
	}
	if got, err := write(CSV); err != nil || got != "s\ncaf\xe9\n" {
		t.Errorf("CSV: got %q, %v", got, err)
	}
	if got, err := write(JSON); err == nil || got != "" {
		t.Errorf("JSON: got %q, %v", got, err)
	}
}

func TestOneLongValueDoesNotWidenEveryRow(t *testing.T) {
	type row struct {
		Text string `iceberg:"text"`
		N    int64  `iceberg:"n"`
	}
	long := strings.Repeat("x", 500)
	var out strings.Builder
	if err := Records(t.Context(), Printer{Out: &out, Format: Table}, []row{{long, 1}, {"short", 2}}); err != nil {
		t.Fatal(err)
	}
	if lines := strings.Split(out.String(), "\n"); lines[2] != long+"  1" || len(lines[3]) != maxPadding+len("  2") {
		t.Errorf("got\n%s", &out)
	}
}
