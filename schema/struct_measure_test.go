package schema_test

import (
	"database/sql"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/schema"
)

func TestRowsThatPlainlyFitGiveTheSameBatchOneAtATime(t *testing.T) {
	type row struct {
		N     int
		Text  *string
		Count sql.Null[uint8]
		ID    uuid.UUID
		Blob  []byte
		Home  *point
		Stock map[string][]*int32
	}
	s := tableSchema(t, `n int, text string not null, count int not null, id uuid, blob binary,
		home struct<x: float, y: double not null>, stock map<string, list<int not null>>, spare date`)
	e, err := schema.NewEncoder[row](s)
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		var fitting []row
		buffer := e.NewBuffer(0)
		for _, r := range rapid.SliceOfN(rapid.Make[row](), 0, 8).Draw(t, "rows") {
			_, err := e.Encode([]row{r})
			if _, plain := e.Measure([]row{r}); plain != (err == nil) {
				t.Fatalf("Measure says %t, and Encode %v", plain, err)
			}
			if err == nil {
				buffer.Add([]row{r})
				fitting = append(fitting, r)
			}
		}
		got, err := buffer.Finish()
		want, _ := e.Encode(fitting)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(randrows.Lines(s, want), randrows.Lines(s, got)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestMeasureCountsWhatRowsPointTo(t *testing.T) {
	type row struct {
		At    time.Time
		Price schema.Decimal `iceberg:",decimal(9,2)"`
		Notes []*string
	}
	e, err := schema.NewEncoder[*row](schema.MustOf[row]())
	if err != nil {
		t.Fatal(err)
	}
	r := &row{Notes: []*string{new(strings.Repeat("x", 1000))}}
	if bytes, plain := e.Measure([]*row{r, r}); !plain || bytes != 2*(8+16+4+4+1000) {
		t.Errorf("got %d bytes and %t", bytes, plain)
	}
}
