package datafile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/storage/storagetest"
)

func TestOtherFormatsAreRefusedByName(t *testing.T) {
	for content, name := range map[string]string{
		"": "not a Parquet file", "id,name\n1,Ann\n": "not a Parquet file", "ORC\x0a and so on": "ORC",
		"Obj\x01 and so on": "Avro", "PARE and so on PARE": "encrypted", "PAR1 and then nothing": "cut short",
	} {
		_, _, err := readAsIs([]byte(content))
		expectError(t, err, name)
	}
}

func TestFalseSizesAndCountsAreRefusedWithoutAllocating(t *testing.T) {
	good := writeColumn(t, "string", nil, "a", "b", "NULL").data
	edited := func(edit func(*fileMeta, *fileChunk)) []byte {
		return editFooter(t, good, func(m *fileMeta) { edit(m, &m.RowGroups[0].Chunks[0]) })
	}
	withRows := func(rows int64, indexed bool) []byte {
		return edited(func(m *fileMeta, c *fileChunk) {
			if m.Rows, m.RowGroups[0].Rows, c.Meta.Values = rows, rows, rows; !indexed {
				c.OffsetIndexLength = 0
			}
		})
	}
	hugeRun := binary.AppendUvarint(nil, math.MaxInt32<<1)
	hugePage, err := thrift.Marshal(new(thrift.CompactProtocol), &format.PageHeader{
		UncompressedPageSize: 1 << 29, DataPageHeader: thrift.New(format.DataPageHeader{NumValues: 3}),
	})
	succeed(t, err)
	for name, data := range map[string][]byte{
		"footer length":         append(slices.Clone(good[:len(good)-8]), "\xff\xff\xff\x7fPAR1"...),
		"endless structs":       withFooter([]byte("PAR1"), bytes.Repeat([]byte{0xfc}, 8<<20)),
		"endless lists":         withFooter([]byte("PAR1"), bytes.Repeat([]byte{0x19}, 8<<20)),
		"file's rows":           edited(func(m *fileMeta, _ *fileChunk) { m.Rows++ }),
		"fewer rows":            withRows(2, true),
		"fewer rows, unindexed": withRows(2, false),
		"more rows":             withRows(1<<50, true),
		"more rows, unindexed":  withRows(1<<50, false),
		"chunk size":            edited(func(_ *fileMeta, c *fileChunk) { c.Meta.CompressedSize = math.MaxInt64 }),
		"index size":            edited(func(_ *fileMeta, c *fileChunk) { c.OffsetIndexLength = math.MaxInt32 }),
		"children":              edited(func(m *fileMeta, _ *fileChunk) { m.Schema[0].Children = math.MaxInt32 }),
		"codec":                 edited(func(_ *fileMeta, c *fileChunk) { c.Meta.Codec = format.Snappy }),
		"run length":            handMade(t, format.Optional, format.RLE, 1, []int32{1}, slices.Concat([]byte{6, 0, 0, 0}, hugeRun, []byte{0})),
		"level":                 handMade(t, format.Optional, format.RLE, 1, []int32{1}, []byte{2, 0, 0, 0, 2, 9}),
		"values":                handMade(t, format.Required, format.RLE, 2, []int32{2}, []byte{1, 0, 0, 0}),
		"page size": func() []byte {
			data := edited(func(_ *fileMeta, c *fileChunk) { c.OffsetIndexLength = 0 })
			copy(data[4:], hugePage)
			return data
		}(),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := readAsIs(data)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrDamaged) || errors.Is(err, errUnforeseen) || allocated > 32<<20 {
			t.Errorf("%s: got %.300v after allocating %d bytes", name, err, allocated)
		}
		expectError(t, err)
	}
}

func TestAPagesChecksumIsVerified(t *testing.T) {
	data := writeColumn(t, "string", map[string]string{"write.parquet.compression-codec": "uncompressed"}, "original").data
	_, _, err := readAsIs(bytes.Replace(data, []byte("\x08\x00\x00\x00original"), []byte("\x08\x00\x00\x00tampered"), 1))
	expectError(t, err, "checksum", `"v"`)
}

// checkAnyBytes reads what may be anything. It must give sound arrays and all
// its rows, or an error that a check foresaw.
func checkAnyBytes(t rapid.TB, q query, data []byte) {
	const mostRows = 1 << 16 // a few bytes can rightly hold billions of nulls
	f, _, err := OpenAsIs(context.Background(), storagetest.NewFile(data), testLocation, 1<<12)
	if err == nil && f.Rows() <= mostRows {
		var rows int64
		err = eachBatch(f, func(b arrow.RecordBatch) {
			rows += b.NumRows()
			succeed(t, array.ValidateRecord(b))
		})
		if err == nil && rows != f.Rows() {
			t.Fatalf("got %d of %d rows", rows, f.Rows())
		}
		_, _, scanErr := q.try(t, data)
		err = errors.Join(err, scanErr)
	}
	if errors.Is(err, errUnforeseen) {
		t.Fatal(err)
	}
}

const damageFilter = "small in (-49, 14) or text > 'abab' or real is null"

func TestAnyDamageIsAnErrorOrSoundRows(t *testing.T) {
	s, _, files := encodedFiles(t, 12)
	names := slices.Sorted(maps.Keys(files))
	rapid.Check(t, func(t *rapid.T) {
		original := files[rapid.SampledFrom(names).Draw(t, "file")]
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for range 20 {
			data := slices.Clone(original)
			data[random.IntN(len(data))] ^= byte(1 + random.IntN(1<<random.IntN(8)))
			checkAnyBytes(t, query{schema: s, where: damageFilter}, data)
		}
	})
}

func FuzzRead(f *testing.F) {
	s, _, files := encodedFiles(f, 12)
	for _, data := range files {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkAnyBytes(t, query{schema: s, where: damageFilter}, data) })
}
