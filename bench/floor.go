package main

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"runtime"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/bench/internal/job"
)

// onEveryCore shares the items among one worker for each core.
func onEveryCore[T any](items []T, newWorker func() func(T) error) error {
	var workers errgroup.Group
	var taken atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() (err error) {
			work := newWorker()
			for i := int(taken.Add(1)); i <= len(items) && err == nil; i = int(taken.Add(1)) {
				err = work(items[i-1])
			}
			return err
		})
	}
	return workers.Wait()
}

func writeAndSync(file *os.File, content []byte) error {
	_, err := file.Write(content)
	return errors.Join(err, file.Sync(), file.Close())
}

func (l *lab) writeDurably(content []byte) error {
	file, err := os.CreateTemp(l.scratch, "floor-")
	if err != nil {
		return err
	}
	return writeAndSync(file, content)
}

// pages returns the compressed pages of lakekit's table of orders.
func (l *lab) pages(rows int) (pages [][]byte, err error) {
	lake, err := l.filledTable(lakekit, rows, 1)
	if err != nil {
		return nil, err
	}
	files, err := job.Files(lake, ".parquet")
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		data, err := os.ReadFile(file.Path)
		if err != nil {
			return nil, err
		}
		if pages, err = appendPages(pages, data); err != nil {
			return nil, err
		}
	}
	return pages, nil
}

func appendPages(pages [][]byte, data []byte) ([][]byte, error) {
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	for _, group := range file.Metadata().RowGroups {
		for _, column := range group.Columns {
			meta := column.MetaData
			if meta.Codec == format.Uncompressed {
				continue
			}
			chunk := bytes.NewBuffer(data[cmp.Or(meta.DictionaryPageOffset, meta.DataPageOffset):][:meta.TotalCompressedSize])
			headers := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(chunk))
			for chunk.Len() > 0 {
				var header format.PageHeader
				if err := headers.Decode(&header); err != nil {
					return nil, err
				}
				pages = append(pages, chunk.Next(int(header.CompressedPageSize)))
			}
		}
	}
	return pages, nil
}

// decompressFloor decompresses the pages of lakekit's table from memory, on every core.
func decompressFloor(l *lab, rows int) (func() error, error) {
	pages, err := l.pages(rows)
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.IgnoreChecksum(true))
	return func() error {
		return onEveryCore(pages, func() func([]byte) error {
			var plain []byte
			return func(page []byte) (err error) {
				plain, err = decoder.DecodeAll(page, plain[:0])
				return err
			}
		})
	}, err
}

// compressFloor compresses the same pages on every core at zstd's fastest level, into a file that it then syncs.
func compressFloor(l *lab, rows int) (func() error, error) {
	pages, err := l.pages(rows)
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(nil)
	for i := 0; i < len(pages) && err == nil; i++ {
		pages[i], err = decoder.DecodeAll(pages[i], nil)
	}
	if err != nil {
		return nil, err
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false))
	return func() error {
		file, err := os.CreateTemp(l.scratch, "floor-")
		if err != nil {
			return err
		}
		err = onEveryCore(pages, func() func([]byte) error {
			var packed []byte
			return func(page []byte) error {
				packed = encoder.EncodeAll(page, packed[:0])
				_, err := file.Write(packed)
				return err
			}
		})
		return errors.Join(err, writeAndSync(file, nil))
	}, err
}
