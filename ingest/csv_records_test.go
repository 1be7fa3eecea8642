package ingest

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// Fields of every length put each kind of byte at each edge of a window.
func TestRecordsReadBackAsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "bcdefgh", "\t", "\x00", " ", ",", ";", `"`, "\n", "\r", "¬", "-", ":", "!", "\x0e", "Ċ", strings.Repeat("x", 61)}
	for range 3000 {
		delimiter := ",;\t "[random.IntN(4)]
		var want [][]cell
		var text strings.Builder
		for last := random.IntN(6); len(want) <= last; {
			record := make([]cell, 1+random.IntN(6))
			written := make([]string, len(record))
			for i := range record {
				var value strings.Builder
				for range random.IntN(4) {
					value.WriteString(pieces[random.IntN(len(pieces))])
				}
				quoted := strings.ContainsAny(value.String(), "\r\n"+string(delimiter)) || strings.HasPrefix(strings.TrimLeft(value.String(), " "), `"`) || random.IntN(5) == 0
				if record[i], written[i] = (cell{text: value.String(), quoted: quoted}), value.String(); quoted {
					written[i] = `"` + strings.ReplaceAll(value.String(), `"`, `""`) + `"`
				}
			}
			line := strings.Join(written, string(delimiter))
			if want = append(want, record); len(want) <= last || line == "" || random.IntN(2) == 0 {
				line += []string{"\n", "\r\n"}[random.IntN(2)]
			}
			text.WriteString(line)
		}
		var got [][]cell
		for records := (csvRecords{rest: text.String(), delimiter: delimiter}); records.rest != ""; {
			if err := records.next(); err != nil {
				t.Fatalf("%q: %v", &text, err)
			}
			got = append(got, slices.Clone(records.cells))
		}
		if !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%q:\ngot  %#v\nwant %#v", &text, got, want)
		}
	}
}
