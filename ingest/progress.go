package ingest

import (
	"io"
	"sync/atomic"

	"github.com/lakekit/lakekit/storage"
)

// counter returns a function that reports n more bytes read out of size.
func (s *source) counter(size int64) func(n int) {
	var total atomic.Int64
	return func(n int) {
		done := total.Add(int64(n))
		if size >= 0 {
			done = min(done, size) // parts of a Parquet file are read twice
		}
		if s.options.OnProgress != nil {
			s.options.OnProgress(s.name(), done, size)
		}
	}
}

type countedReader struct {
	io.Reader
	count func(n int)
}

func (r *countedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count(n)
	return n, err
}

type countedFile struct {
	storage.File
	count func(n int)
}

func (f *countedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	f.count(n)
	return n, err
}
