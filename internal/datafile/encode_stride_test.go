package datafile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"
)

func TestAStrideFrameHoldsAnyBytes(t *testing.T) {
	decoder, err := zstd.NewReader(nil)
	succeed(t, err)
	defer decoder.Close()
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]int{4, 5, 8, 9, 14, maxStride}).Draw(t, "size")
		s := stride{start: rapid.SampledFrom([]int{0, 7, maxBlockBytes + 1}).Draw(t, "start"), matched: rapid.IntRange(minMatch, size-1).Draw(t, "matched")}
		s.literal = size - s.matched
		records := rapid.SampledFrom([]int{1, 2, 3, 130, 2000, 40_000}).Draw(t, "records")
		oddEvery := rapid.SampledFrom([]int{1, 3, 1000, 1 << 30}).Draw(t, "oddEvery")
		alphabet := rapid.SampledFrom([]int{1, 10, 256}).Draw(t, "alphabet")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		src := make([]byte, s.start+records*size+random.IntN(size))
		for i := s.start + size; i < len(src); i++ {
			if src[i] = src[i-size]; (i-s.start)%size < s.literal || random.IntN(oddEvery) == 0 {
				src[i] = byte(random.IntN(alphabet))
			}
		}
		frame, err := s.appendFrame(nil, src)
		succeed(t, err)
		if got, err := decoder.DecodeAll(frame, nil); err != nil || !bytes.Equal(got, src) {
			t.Fatalf("the frame decodes to other bytes: %v", err)
		}
		if got := make([]byte, len(src)); !expandStride(got, frame) || !bytes.Equal(got, src) {
			t.Fatal("the frame expands to other bytes")
		}
	})
}

func FuzzExpandStrideAgreesWithZstd(f *testing.F) {
	decoder, err := zstd.NewReader(nil)
	succeed(f, err)
	defer decoder.Close()
	for _, records := range []int{5, 300} {
		var src []byte
		for i := range records {
			src = fmt.Appendf(src, "%04d-code-%d", i*7, i/290)
		}
		frame, err := stride{literal: 4, matched: 7}.appendFrame(nil, src)
		succeed(f, err)
		f.Add(frame, uint16(len(src)))
		f.Add(zstd.EncodeTo(nil, src), uint16(len(src)))
	}
	f.Fuzz(func(t *testing.T, frame []byte, size uint16) {
		if got := make([]byte, size); expandStride(got, frame) {
			if want, err := decoder.DecodeAll(frame, nil); err != nil || !bytes.Equal(got, want) {
				t.Errorf("zstd disagrees: %v", err)
			}
		}
	})
}

func TestShortCutsKeepPagesSmall(t *testing.T) {
	const values = 20_000
	random := rand.New(rand.NewPCG(1, 2))
	long := func(n int) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(n)) }
	for name, c := range map[string]struct {
		value     func(i int) []byte
		strided   bool
		bytesEach float64
	}{
		"ascending IDs": {func(i int) []byte { return long(1e12 + i) }, true, 1.1},
		"random IDs":    {func(int) []byte { return long(random.IntN(1e6)) }, true, 3.05},
		"codes":         {func(int) []byte { return fmt.Appendf(nil, "\x0A\x00\x00\x00SKU-%06d", random.IntN(1e6)) }, true, 2.7},
		"runs":          {func(i int) []byte { return long(i / 50 * 1e9) }, false, 0.3},
		"noise":         {func(int) []byte { return long(random.Int()) }, false, 8.05},
	} {
		p := &outPage{body: []byte("levels"), tally: tally{levels: values}, valueSize: len(c.value(0))}
		for i := range values {
			p.body = append(p.body, c.value(i)...)
		}
		frame, err := packer{level: zstd.SpeedFastest}.compress(nil, p)
		succeed(t, err)
		_, strided := findStride(p.body, values, p.valueSize)
		if each := float64(len(frame)) / values; strided != c.strided || each > c.bytesEach {
			t.Errorf("%s: %.2f bytes a value, strided: %v", name, each, strided)
		}
	}
}
