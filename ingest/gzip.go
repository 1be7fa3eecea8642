package ingest

import (
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

// inflater unzips a stream, and stops one that grows as only a bomb would.
type inflater struct {
	plain            io.Reader
	zipped, unzipped int64
}

func inflate(stream io.Reader) (io.Reader, error) {
	z := &inflater{}
	var err error
	z.plain, err = gzip.NewReader(&countedReader{stream, func(n int) { z.zipped += int64(n) }})
	return z, err
}

func (z *inflater) Read(p []byte) (int, error) {
	if z.unzipped > max(ExpansionFreeBytes, MaxExpansion*z.zipped) {
		return 0, ErrExpansion
	}
	n, err := z.plain.Read(p)
	z.unzipped += int64(n)
	return n, err
}

var errZippedTwice = errors.New("it is gzipped twice")
