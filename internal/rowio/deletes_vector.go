package rowio

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// A deletion vector is its length, this magic, a portable Roaring bitmap, and a
// checksum. The length and the checksum cover the two between them.
const vectorMagic = "\xd1\xd3\x39\x64"

// vector returns the positions of a vector, which are shared, for a file of so many rows.
func (r *deleteReader) vector(ctx context.Context, d *snapshot.Delete, rows int64) (*Positions, error) {
	if d.Records > rows {
		return nil, damagedDelete(d, fmt.Errorf("it deletes %d rows of %s, which has %d", d.Records, d.ReferencedDataFile, rows))
	}
	key := fmt.Sprint(d.Path, "#vector ", d.ContentOffset, d.ContentSize, d.Records)
	return storage.Cached(r.files.Cache, key, func() (*Positions, int64, error) {
		blob, err := r.readBlob(ctx, d)
		if err != nil {
			return nil, 0, err
		}
		set, err := decodeVector(blob, d.Records)
		if err != nil {
			return nil, 0, damagedDelete(d, fmt.Errorf("deletion vector at byte %d: %w", d.ContentOffset, err))
		}
		return set, footprintOf(set), nil
	})
}

// readBlob goes by the manifest, which spares it the Puffin file's footer.
func (r *deleteReader) readBlob(ctx context.Context, d *snapshot.Delete) ([]byte, error) {
	f, err := r.files.Open(ctx, d.Path, d.Size)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", d.Path, err)
	}
	defer func() { _ = f.Close() }() // nothing was written to it
	outside := fmt.Errorf("it has no %d bytes of a deletion vector at byte %d", d.ContentSize, d.ContentOffset)
	if d.ContentOffset < 0 || d.ContentSize > min(f.Size()-d.ContentOffset, math.MaxInt32) {
		return nil, damagedDelete(d, outside)
	}
	blob := make([]byte, d.ContentSize)
	n, err := f.ReadAt(blob, d.ContentOffset)
	switch r.bytesRead.Add(int64(n)); {
	case n == len(blob):
		return blob, nil
	case err == nil || errors.Is(err, io.EOF):
		return nil, damagedDelete(d, outside)
	}
	return nil, fmt.Errorf("read %s: %w", d.Path, err)
}

func decodeVector(blob []byte, cardinality int64) (*Positions, error) {
	const least = 4 + len(vectorMagic) + 8 + 4
	if len(blob) < least || int(binary.BigEndian.Uint32(blob)) != len(blob)-8 {
		return nil, errors.New("its length is not the one in its manifest")
	}
	body, sum := blob[4:len(blob)-4], blob[len(blob)-4:]
	bitmap, ok := bytes.CutPrefix(body, []byte(vectorMagic))
	switch {
	case !ok:
		return nil, errors.New("it lacks the magic bytes")
	case crc32.ChecksumIEEE(body) != binary.BigEndian.Uint32(sum):
		return nil, errors.New("its checksum does not match")
	}
	set, err := decodeBitmap(bitmap, uint64(cardinality))
	if err == nil && set.GetCardinality() != uint64(cardinality) {
		return nil, fmt.Errorf("it has %d positions, and its manifest says %d", set.GetCardinality(), cardinality)
	}
	return set, err
}

var errBitmap = errors.New("its bitmap is malformed")

// decodeBitmap reads a count, and so many 32-bit bitmaps, each after its key. It copies
// their positions to a new set, since the library takes their order on trust, and
// its 64-bit sets break on the empty bitmaps that Java writes.
func decodeBitmap(data []byte, most uint64) (set *Positions, err error) {
	defer func() {
		if recover() != nil {
			set, err = nil, errBitmap
		}
	}()
	var some [512]uint64
	var count, least uint64
	set, rest := new(Positions), bytes.NewReader(data[8:])
	for range binary.LittleEndian.Uint64(data) {
		var key int32
		var low roaring.Bitmap
		if err := binary.Read(rest, binary.LittleEndian, &key); err != nil || key < 0 {
			return nil, errBitmap
		}
		if _, err := low.ReadFrom(rest); err != nil {
			return nil, errBitmap
		}
		it := low.ManyIterator()
		for n := it.NextMany64(uint64(key)<<32, some[:]); n > 0; n = it.NextMany64(uint64(key)<<32, some[:]) {
			if count += uint64(n); count > most {
				return nil, fmt.Errorf("it has more positions than the %d that its manifest says", most)
			}
			for _, position := range some[:n] {
				if position < least {
					return nil, errBitmap
				}
				least = position + 1
			}
			set.AddMany(some[:n])
		}
	}
	if rest.Len() > 0 {
		return nil, errBitmap
	}
	return set, nil
}

// encodeVector may change how the set is stored.
func encodeVector(set *Positions) ([]byte, error) {
	set.RunOptimize()
	blob := bytes.NewBuffer(make([]byte, 4, 12+set.GetSerializedSizeInBytes()))
	blob.WriteString(vectorMagic)
	if _, err := set.WriteTo(blob); err != nil {
		return nil, err
	}
	data := blob.Bytes()
	binary.BigEndian.PutUint32(data, uint32(len(data)-4))
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data[4:])), nil
}
