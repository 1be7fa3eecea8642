package ingest_test

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/ingest"
)

// endless repeats a text for ever, and counts what was read of it.
type endless struct {
	text string
	read int
}

func repeating(text string) *endless { return &endless{text: strings.Repeat(text, 1+4096/len(text))} }

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.read%len(e.text):])
	e.read += n
	return n, nil
}

// drain reads a stream as rows, and returns how many it had.
func drain(t *testing.T, format ingest.Format, stream io.Reader) (rows int64, err error) {
	in := ingest.New([]string{"-"}, ingest.Options{Format: format, Stdin: stream})
	defer in.Close()
	for batch, err := range in.Rows(t.Context(), mustParse(t, "a string, b string"), nil) {
		if err != nil {
			return rows, err
		}
		rows += batch.NumRows()
	}
	return rows, nil
}

// allocated returns all that do allocates, which bounds the most that it holds.
func allocated(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestEndlessRecordsAreRefusedEarlyInLittleMemory(t *testing.T) {
	const tooLong = "limit of 16 MiB"
	for name, c := range map[string]struct {
		format               ingest.Format
		start, repeats, want string
	}{
		"header":         {ingest.CSV, "", "x", tooLong},
		"field":          {ingest.CSV, "a,b\n1,", "x", tooLong},
		"open quote":     {ingest.CSV, "a,b\n1,\"", "x\n", tooLong},
		"many fields":    {ingest.CSV, "a,b\n" + strings.Repeat(",", 15<<20) + "\n", "1,2\n", "limit of 10000"},
		"many names":     {ingest.CSV, strings.Repeat("a,", 7<<20) + "\n", "1,2\n", "limit of 10000"},
		"JSON string":    {ingest.JSON, `{"a":"`, "x", tooLong},
		"JSON spaces":    {ingest.JSON, "", " \n", tooLong},
		"unclosed depth": {ingest.JSON, "", `{"a":`, tooLong},
		"closed depth":   {ingest.JSON, `{"a":` + strings.Repeat("[", 4<<20) + strings.Repeat("]", 4<<20) + "}\n", "{}\n", "max depth"},
	} {
		t.Run(name, func(t *testing.T) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // each core reads ahead
			var err error
			rest := repeating(c.repeats)
			memory := allocated(func() { _, err = drain(t, c.format, io.MultiReader(strings.NewReader(c.start), rest)) })
			wantError(t, err, c.want)
			if rest.read > 2*ingest.MaxRecordBytes || memory > 256<<20 {
				t.Errorf("it read %d bytes more, and allocated %d", rest.read, memory)
			}
		})
	}
}

func TestEndlessGzipBombsAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		format         ingest.Format
		start, repeats string
	}{
		"newlines":           {ingest.CSV, "a,b\n", "\n"},
		"nothing but spaces": {ingest.CSV, "", "               \n"},
		"tiny rows":          {ingest.CSV, "a,b\n", "1,2\n"},
		"tiny objects":       {ingest.JSON, "", "{\"a\":1}\n"},
		"Parquet":            {ingest.Parquet, "PAR1", "\x00"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// Gzip streams may be joined, so this one has no end.
			rest := repeating(gzipped(strings.Repeat(c.repeats, 1<<20/len(c.repeats))))
			_, err := drain(t, c.format, io.MultiReader(strings.NewReader(gzipped(c.start)), rest))
			if wantError(t, err, "gzip -dc"); !errors.Is(err, ingest.ErrExpansion) || rest.read > 1<<20 {
				t.Errorf("got %v after %d bytes", err, rest.read)
			}
		})
	}
	_, err := drain(t, ingest.CSV, strings.NewReader(gzipped(gzipped("a,b\n"))))
	wantError(t, err, "gzipped twice")
}

func TestFilesThatCompressWellStillLoad(t *testing.T) {
	var numbered strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&numbered, "%d,%s\n", i, strings.Repeat("the same words ", 40))
	}
	for name, c := range map[string]struct {
		text  string
		times int
	}{
		"small and all alike": {strings.Repeat("one,and the same row\n", 50_000), 8},
		"large":               {numbered.String(), ingest.ExpansionFreeBytes/numbered.Len() + 5},
	} {
		zipped := gzipped("a,b\n") + strings.Repeat(gzipped(c.text), c.times)
		ratio := len(c.text) * c.times / len(zipped)
		if rows, err := drain(t, ingest.CSV, strings.NewReader(zipped)); err != nil || ratio < 100 || int(rows) != c.times*strings.Count(c.text, "\n") {
			t.Errorf("%s, which unzips to %d times its size: got %d rows, %v", name, ratio, rows, err)
		}
	}
}
