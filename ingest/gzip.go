package ingest

import (
	"bufio"
	"bytes"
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

const gzipMagic = "\x1f\x8b"

func unzipped(stream io.Reader) (*bufio.Reader, error) {
	buffered := bufio.NewReaderSize(stream, 64<<10)
	// Peek reports a read's error only once, so it must not be dropped.
	start, err := buffered.Peek(len(byteOrderMark))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if !bytes.HasPrefix(start, []byte(gzipMagic)) {
		return buffered, nil
	}
	inflated, err := inflate(buffered)
	if err != nil {
		return nil, err
	}
	plain := bufio.NewReader(inflated)
	if startsWith(plain, gzipMagic) { // the limit on expansion would multiply
		return nil, errZippedTwice
	}
	return plain, nil
}
