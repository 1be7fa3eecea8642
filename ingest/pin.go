package ingest

import (
	"errors"
	"hash/maphash"
	"io"
	"slices"
	"sync/atomic"

	"github.com/lakekit/lakekit/storage"
)

// ErrChanged is matched by the error for a file that no longer has the bytes
// that [Input.Digest] read.
var ErrChanged = errors.New("it changed while it was being loaded; load it again once it is complete")

const pinnedBlock = 64 << 10

// A fingerprint holds a hash of each block of a file, from when that was first
// read. Parquet is read out of order, and a file may be rewritten in place with
// its size and time kept, so nothing less would notice every change.
type fingerprint struct {
	size   int64
	seed   maphash.Seed
	blocks []atomic.Uint64 // 0 until it is read
}

// pin returns the file with reads that fail unless they agree with earlier ones.
func (s *source) pin(f storage.File) (storage.File, error) {
	if s.seen == nil {
		s.seen = &fingerprint{f.Size(), maphash.MakeSeed(), make([]atomic.Uint64, f.Size()/pinnedBlock+1)}
	}
	if f.Size() != s.seen.size {
		return nil, ErrChanged
	}
	return &pinnedFile{f, s.seen}, nil
}

type pinnedFile struct {
	storage.File
	seen *fingerprint
}

func (f *pinnedFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset >= f.seen.size {
		return 0, io.EOF
	}
	first := offset / pinnedBlock
	start := first * pinnedBlock
	end := min(f.seen.size, (offset+int64(len(p))+pinnedBlock-1)/pinnedBlock*pinnedBlock)
	data := make([]byte, end-start)
	if n, err := f.File.ReadAt(data, start); n < len(data) {
		if errors.Is(err, io.EOF) {
			err = ErrChanged
		}
		return 0, err
	}
	for block := range slices.Chunk(data, pinnedBlock) {
		hash, seen := maphash.Bytes(f.seen.seed, block)|1, &f.seen.blocks[first]
		if !seen.CompareAndSwap(0, hash) && seen.Load() != hash {
			return 0, ErrChanged
		}
		first++
	}
	n := copy(p, data[offset-start:])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
