package ingest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lakekit/lakekit/storage"
)

// ErrChanged is matched by the error for a file that no longer has the bytes
// that [Input.Digest] read.
var ErrChanged = errors.New("it changed while it was being loaded; load it again once it is complete")

// Digest returns a SHA-256, in hexadecimal, of the files' content and of the
// [Options] that decide their rows. Order, gzip, the time of the load, and names
// that fill no column make no difference, so it suits a checkpoint for table.Batch.
//
// From then on, the Input reads those very bytes or fails with [ErrChanged]. A
// pipe's are kept in a temporary file.
func (in *Input) Digest(ctx context.Context) (string, error) {
	var sums []string
	for _, src := range in.sources {
		src.pinned = true
		sum := sha256.New()
		if err := src.read(ctx, true, func(f file) error { return f.identify(whileLive{ctx, sum}) }); err != nil {
			return "", err
		}
		sums = append(sums, string(sum.Sum(nil)))
	}
	slices.Sort(sums)
	sum := sha256.Sum256([]byte(strings.Join(sums, "")))
	return hex.EncodeToString(sum[:]), nil
}

// What these write is stored in tables, so a change to it would fence a batch
// that is sent again after an upgrade.

func (f *csvFile) identify(w io.Writer) error {
	o := f.options
	how := fmt.Sprintf("csv %d %d", cmp.Or(o.Delimiter, f.delimiter), o.EmptyRows)
	if o.DecimalMark != 0 || o.DateOrder != 0 {
		how += fmt.Sprintf(" %d %d", o.DecimalMark, o.DateOrder)
	}
	if o.TotalsRow == SkipTotalsRow {
		how += " without totals"
	}
	if o.HeaderLine > 0 {
		how += fmt.Sprintf(" from line %d", o.HeaderLine)
	}
	return writeIdentity(w, how, f.text)
}

func (f *jsonFile) identify(w io.Writer) error {
	if f.dateOrder != 0 {
		return writeIdentity(w, fmt.Sprintf("json %d", f.dateOrder), f.text)
	}
	return writeIdentity(w, "json", f.text)
}

func (f *parquetFile) identify(w io.Writer) error {
	return writeIdentity(w, "parquet", io.NewSectionReader(f.file, 0, f.file.Size()))
}

func writeIdentity(w io.Writer, how string, content io.Reader) error {
	_, err := io.CopyBuffer(w, io.MultiReader(strings.NewReader(how+"\n"), content), make([]byte, pinnedBlock))
	return err
}

// whileLive fails once its context has ended.
type whileLive struct {
	ctx context.Context
	w   io.Writer
}

func (l whileLive) Write(p []byte) (int, error) {
	if err := l.ctx.Err(); err != nil {
		return 0, err
	}
	return l.w.Write(p)
}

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
