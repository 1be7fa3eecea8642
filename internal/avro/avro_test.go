package avro

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"
	other "github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"pgregory.net/rapid"
)

func readStrings(data []byte) (texts []string, err error) {
	file, err := Open(data)
	if err != nil {
		return nil, err
	}
	var buf []byte
	for _, block := range file.Blocks {
		if buf, err = file.Read(block, buf, func(c *Cursor) { texts = append(texts, string(c.Bytes())) }); err != nil {
			return nil, err
		}
	}
	return texts, nil
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestCodecsAgreeWithAnotherLibrary(t *testing.T) {
	var texts []string
	for i := range 5000 {
		texts = append(texts, fmt.Sprint("record ", i))
	}
	for codec, theirs := range map[Codec]ocf.Codec{
		Uncompressed: nil, Deflate: ocf.DeflateCodec(6), Snappy: ocf.SnappyCodec(), Zstd: ocf.MustZstdCodec(nil, nil),
	} {
		t.Run(string(codec), func(t *testing.T) {
			b := NewBuilder(NewHeader(`"string"`, "k", "v"), codec)
			for i, text := range texts {
				b.Block = AppendBytes(b.Block, text)
				b.EndRecord()
				if i%2000 == 1999 && b.Flush() != nil {
					t.Fatal("flush failed")
				}
			}
			r := must(ocf.NewReader(bytes.NewReader(must(b.Finish()))))
			if got := r.Metadata(); string(got[codecKey]) != string(codec) || string(got["k"]) != "v" {
				t.Errorf("header = %q", got)
			}
			for _, want := range texts {
				var got string
				if err := r.Decode(&got); err != nil || got != want {
					t.Fatalf("they read %q, %v; want %q", got, err, want)
				}
			}

			var out bytes.Buffer
			options := []ocf.WriterOpt{ocf.WithBlockCount(700)}
			if theirs != nil {
				options = append(options, ocf.WithCodec(theirs))
			}
			w := must(ocf.NewWriter(&out, must(other.Parse(`"string"`)), options...))
			for _, text := range texts {
				must(0, w.Encode(text))
			}
			must(0, w.Close())
			if got := must(readStrings(out.Bytes())); !slices.Equal(got, texts) {
				t.Errorf("we read %d records that differ from the %d written", len(got), len(texts))
			}
		})
	}
}

func TestSmallFilesAreNotCompressed(t *testing.T) {
	b := NewBuilder(NewHeader(`"string"`), Deflate)
	b.Block = AppendBytes(b.Block, "little")
	b.EndRecord()
	if file := must(Open(must(b.Finish()))); file.codec != Uncompressed {
		t.Errorf("codec = %s", file.codec)
	}
}

func TestSkipPassesOverEveryKind(t *testing.T) {
	const text = `{"type":"record","name":"a.r","fields":[
		{"name":"n","type":"null"},{"name":"b","type":"boolean"},{"name":"i","type":"int"},
		{"name":"f","type":"float"},{"name":"d","type":"double"},
		{"name":"x","type":{"type":"fixed","name":"three","size":3}},{"name":"y","type":"a.three"},
		{"name":"e","type":{"type":"enum","name":"en","symbols":["A","B"]}},
		{"name":"m","type":{"type":"map","values":{"type":"array","items":["null","string"]}}}]}`
	data := must(must(other.Parse(text)).Encode(map[string]any{
		"n": nil, "b": true, "i": 70000, "f": float32(1), "d": 2.0, "x": []byte("abc"), "y": []byte("def"), "e": "B",
		"m": map[string]any{"k": []any{nil, "v"}},
	}))
	c := NewCursor(AppendLong(data, 42))
	c.Skip(must(ParseSchema([]byte(text))))
	if got := c.Long(); got != 42 || c.Err() != nil {
		t.Errorf("after the record: %d, %v", got, c.Err())
	}
}

func TestBulkSkipsLandWhereSingleReadsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		numbers := rapid.SliceOf(rapid.Int64()).Draw(t, "numbers")
		tail := make([]byte, rapid.IntRange(0, 80).Draw(t, "tail"))
		var longs, pairs []byte
		for _, n := range numbers {
			longs = AppendLong(longs, n)
			pairs = AppendBytes(AppendLong(pairs, n%100), make([]byte, uint8(n)%70))
		}
		a, b := NewCursor(append(longs, tail...)), NewCursor(append(pairs, tail...))
		a.SkipLongs(len(numbers))
		b.SkipKeyedBytes(len(numbers))
		if a.Err() != nil || b.Err() != nil || a.remaining() != len(tail) || b.remaining() != len(tail) {
			t.Fatalf("%d and %d bytes remain (%v, %v), want %d", a.remaining(), b.remaining(), a.Err(), b.Err(), len(tail))
		}
		a.SkipLongs(len(tail) + 1)
		b.SkipKeyedBytes(len(tail) + 1)
		if a.Err() == nil || b.Err() == nil {
			t.Fatal("skipped past the end")
		}
	})
}

func TestHostileSchemasAreRefused(t *testing.T) {
	// Each record uses the one before it twice, or once to go deep without nesting the text.
	chain := func(n int, field string) string {
		types := []string{`{"type":"record","name":"r0","fields":[{"name":"a","type":"int"}]}`}
		for i := range n {
			types = append(types, fmt.Sprintf(`{"type":"record","name":"r%d","fields":[`+field+`]}`, i+1, i))
		}
		return "[" + strings.Join(types, ",") + "]"
	}
	for _, c := range []struct{ text, want string }{
		{strings.Repeat(`{"type":"array","items":`, 40) + `"int"` + strings.Repeat("}", 40), "deeper than the limit"},
		{chain(40, `{"type":"r%d"}`), "deeper than the limit"},
		{chain(20, `{"type":"r%[2]d"},{"type":"r%[2]d"}`), "limit of 10000 types"},
		{`{"type":"record","name":"r","fields":[{"name":"a","type":["null","r"]}]}`, "recursive"},
		{`{"type":"array","items":{"type":"record","fields":[{"type":"null"}]}}`, "take no bytes"},
		{`{"type":"fixed","size":-1}`, "no valid size"},
		{`"int"` + strings.Repeat(" ", MaxSchemaBytes), "longer than the limit"},
		{``, "bad Avro schema"},
	} {
		if _, err := ParseSchema([]byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60s: error %v, want %q", c.text, err, c.want)
		}
	}
}

func TestHostileBlocksAreRefused(t *testing.T) {
	file := func(codec Codec, records int64, stored []byte) []byte {
		marker := make([]byte, syncBytes)
		data := AppendLong(AppendBytes(AppendBytes(NewHeader(`"string"`), codecKey), codec), 0)
		return append(AppendBytes(AppendLong(append(data, marker...), records), stored), marker...)
	}
	var deflated bytes.Buffer
	w := must(flate.NewWriter(&deflated, 1))
	must(w.Write(make([]byte, 1<<20)))
	must(0, w.Flush())
	zstdBomb := must((&zstd.Header{SingleSegment: true, HasFCS: true, FrameContentSize: 1 << 40}).AppendTo(nil))
	badMarker := file(Uncompressed, 1, []byte{0})
	badMarker[len(badMarker)-1]++

	for name, c := range map[string]struct {
		data []byte
		want string
	}{
		"deflate bomb":   {file(Deflate, 1, bytes.Repeat(deflated.Bytes(), 200)), "past the limit"},
		"snappy bomb":    {file(Snappy, 1, append(binary.AppendUvarint(nil, 1<<30), 0, 0, 0, 0)), "past the limit"},
		"zstd bomb":      {file(Zstd, 1, zstdBomb), "past the limit"},
		"checksum":       {file(Snappy, 1, []byte{1, 0, 0, 1, 2, 3, 4}), "checksum"},
		"huge count":     {file(Uncompressed, 1<<50, nil), "limit for a file"},
		"negative count": {file(Uncompressed, -1, nil), "claims -1"},
		"too few":        {file(Uncompressed, 2, []byte{0}), "cut short"},
		"too many":       {file(Uncompressed, 1, []byte{0, 0}), "after its last record"},
		"huge string":    {file(Uncompressed, 1, AppendLong(nil, 1<<40)), "middle of a value"},
		"marker":         {badMarker, "sync marker"},
		"codec":          {file("xz", 1, []byte{0}), `"xz"`},
		"not Avro":       {[]byte("PAR1"), "not an Avro file"},
	} {
		if _, err := readStrings(c.data); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: error %v, want %q", name, err, c.want)
		}
	}
}
