package rowio

import (
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go/table/dv"
)

func sampleVectors() []*Positions {
	run, dense := new(Positions), new(Positions)
	run.AddRange(10, 70_000)
	for position := uint64(0); position < 15_000; position += 3 {
		dense.Add(position)
	}
	return []*Positions{new(Positions), roaring64.BitmapOf(0, 7, 65_536, 1<<32+1, 1<<34), run, dense}
}

// framed gives any bitmap a sound length, magic and checksum.
func framed(bitmap []byte) []byte {
	body := append([]byte(vectorMagic), bitmap...)
	return binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...), crc32.ChecksumIEEE(body))
}

func TestVectorsAreExchangedWithIcebergGo(t *testing.T) {
	for _, set := range sampleVectors() {
		blob, err := encodeVector(set)
		succeed(t, err)
		theirs, err := dv.DeserializeDV(blob, int64(set.GetCardinality()))
		succeed(t, err)
		if slices.ContainsFunc(set.ToArray(), func(position uint64) bool { return !theirs.Contains(position) }) {
			t.Errorf("iceberg-go misses some of %d positions", set.GetCardinality())
		}
		blob, err = dv.SerializeDV(theirs)
		succeed(t, err)
		back, err := decodeVector(blob, int64(set.GetCardinality()))
		if succeed(t, err); !slices.Equal(back.ToArray(), set.ToArray()) {
			t.Errorf("%d positions came back as %d", set.GetCardinality(), back.GetCardinality())
		}
	}
}

// Java writes an empty bitmap for each key below the greatest.
func TestAVectorMayHoldEmptyBitmaps(t *testing.T) {
	const empty, seven = "3a30000000000000", "3a3000000100000000000000100000000700"
	for text, want := range map[string][]uint64{
		"0200000000000000" + "00000000" + empty + "01000000" + seven: {1<<32 + 7},
		"0200000000000000" + "00000000" + seven + "01000000" + empty: {7},
		"0100000000000000" + "00000000" + empty:                      nil,
	} {
		bitmap, _ := hex.DecodeString(text)
		set, err := decodeVector(framed(bitmap), int64(len(want)))
		if succeed(t, err); !slices.Equal(set.ToArray(), want) || set.IsEmpty() != (want == nil) {
			t.Errorf("got %v, want %v", set.ToArray(), want)
		}
	}
}

// FuzzVector goes past the checksum, as a faulty writer would.
func FuzzVector(f *testing.F) {
	for _, set := range sampleVectors()[:3] {
		blob, err := encodeVector(set)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(blob[8 : len(blob)-4])
	}
	f.Fuzz(func(t *testing.T, bitmap []byte) {
		_, _ = decodeVector(bitmap, 1) // it must only not panic
		set, err := decodeBitmap(bitmap, 1<<17)
		if err != nil {
			return
		}
		// What the reader asks of a set must agree with its list.
		positions := set.ToArray()
		for i := 0; i < len(positions); i += 1 + len(positions)/50 {
			it := set.Iterator()
			if it.AdvanceIfNeeded(positions[i]); it.Next() != positions[i] || set.Rank(positions[i]) != uint64(i+1) {
				t.Fatalf("position %d is not number %d", positions[i], i)
			}
		}
		if !union(set, set).Equals(set) {
			t.Fatal("it differs from its union with itself")
		}
	})
}
