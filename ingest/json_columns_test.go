package ingest

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/schema"
)

// Whatever the scanner takes, the reader must take too, and find the same in it.
func TestScannerAgreesWithTheJSONReader(t *testing.T) {
	s, err := schema.Parse("n long, x double, s string, b binary, l list<int>, ok boolean")
	if err != nil {
		t.Fatal(err)
	}
	rows := []string{
		`{"n":10,"x":-0.5,"s":"é","b":"ff","l":[1,2],"ok":true}`, `{ "s" : "a\"b\n" , "x": 1e3, "n": null }`,
		`{}`, `{"\u006e":"7","s":{"k":[1]},"x":0}`, `{"s":"","n":-120}`, `{"s":12.50,"b":"12"}`, `{"n":1,"n":2}`,
	}
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		picked := []string{rows[random.IntN(len(rows))], rows[random.IntN(len(rows))], rows[random.IntN(len(rows))]}
		c := jsonChunk{chunk: chunk{data: []byte(strings.Join(picked, "\n"))}}
		if c.inArray = random.IntN(2) == 0; c.inArray {
			c.data = []byte("[" + strings.Join(picked, ", "))
		}
		const strays = "{}[]\",:\\ \t\n\x00\xff0.-+enx"
		if at := 1 + random.IntN(len(c.data)); at < len(c.data) {
			c.data[at] = strays[random.IntN(len(strays))]
		}
		quickShape, slowShape, guess := &shape{}, &shape{}, newGuesser()
		if c.observeQuickly(quickShape, guess) {
			err := c.eachObject(func(r *jsonReader) error { return guess.observeJSON(slowShape, r, 0) })
			if got, want := schema.FormatType(quickShape.dataType()), schema.FormatType(slowShape.dataType()); err != nil || got != want {
				t.Fatalf("%q: the scanner finds %s, the reader %s, %v", c.data, got, want, err)
			}
		}
		quick, slow := newRowBuilder(s, nil, 3), newRowBuilder(s, nil, 3)
		if !c.fillByColumn(quick) {
			continue
		}
		if err := c.eachObject(slow.appendJSON); err != nil {
			t.Fatalf("%q: the scanner takes what the reader refuses: %v", c.data, err)
		}
		if got, want := quick.finish(), slow.finish(); !array.Equal(got, want) {
			t.Fatalf("%q: the scanner reads %v, the reader %v", c.data, got, want)
		}
		taken++
	}
	if taken < 1000 {
		t.Errorf("the scanner took only %d texts", taken)
	}
}
