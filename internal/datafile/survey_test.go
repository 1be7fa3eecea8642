package datafile

import (
	"bytes"
	"context"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/schema"
)

type heldFile struct{ *bytes.Reader }

func (heldFile) Close() error { return nil }

// surveyOf also reports how many top-level columns had to be read.
func surveyOf(t rapid.TB, s *schema.Schema, data []byte, columns []schema.Column) (Summary, int, error) {
	e, err := NewEncoder(s, nil)
	succeed(t, err)
	v, err := e.Survey(Input{File: heldFile{bytes.NewReader(data)}, Location: "f"}, s, nil)
	succeed(t, err)
	f, read, err := v.Open(columns, nil, 1<<20)
	succeed(t, err)
	for p, err := range f.Parts() {
		succeed(t, err)
		for !p.Done() {
			b, err := p.Next(context.Background())
			if err == nil {
				err = v.Observe(b)
			}
			if err != nil {
				return Summary{}, 0, err
			}
		}
		succeed(t, p.Close())
	}
	return v.Summary(), read.NumFields(), nil
}

func TestASurveyFindsWhatTheWriterKnew(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := randrows.Schema().Draw(t, "schema")
		b := randrows.Batch(s, 30).Filter(func(b arrow.RecordBatch) bool { return b.NumRows() > 0 }).Draw(t, "rows")
		f := writeBatches(t, s, map[string]string{"write.parquet.row-group-limit": "7"}, b)
		var columns []schema.Column
		for _, c := range randrows.Columns(s) {
			if rapid.Bool().Draw(t, "read") {
				columns = append(columns, c.Column)
			}
		}
		got, _, err := surveyOf(t, s, f.data, columns)
		succeed(t, err)
		if diff := cmp.Diff(f.Summary, got); diff != "" {
			t.Fatalf("(-written +surveyed):\n%s", diff)
		}
	})
}

func TestASurveyReadsOnlyWhatTheFooterLeavesOpen(t *testing.T) {
	s := schemaOf(t, "a long, b string, c decimal(30,2), d double, e list<int>")
	f := writeBatches(t, s, nil, batchFromJSON(t, s, `[{"a": 1, "b": "x", "c": "-1.50", "d": 1, "e": [1, null]}]`))
	if _, read, err := surveyOf(t, s, f.data, nil); read != 1 || err != nil {
		t.Errorf("read %d columns, want only the double; error %v", read, err)
	}
	strict := schemaOf(t, "a long, b string, c decimal(30,2), d double, e list<int not null>")
	if _, _, err := surveyOf(t, strict, f.data, nil); err == nil {
		t.Error("a null passed for a required element")
	}
}
