package rowio

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/storage"
)

// A partitionWriter is the state of one partition. Its rows are, in order of
// arrival: in finished files, in the unfinished file, spilled, or in the buffer.
type partitionWriter struct {
	w     *Writer
	tuple partition.Tuple

	// These belong to the goroutine that calls the Writer.
	spilled    extents
	buffer     *datafile.Buffer
	size, held int           // of the buffer
	lastJob    chan struct{} // closed when that job has succeeded
	rank       int           // for largestFirst

	// These belong to the partition's jobs, which run one at a time.
	file     *outFile
	finished []manifest.DataFile
	encoded  atomic.Int64 // memory of file
}

// An ending says what a job does once it has encoded its rows.
type ending int

const (
	keepOpen ending = iota
	endRowGroup
	endFile
)

// write is the body of a job. The buffer may be nil.
func (p *partitionWriter) write(spilled extents, buffer *datafile.Buffer, moreRows int, then ending) error {
	defer p.account()
	if len(spilled) > 0 {
		var err error
		if buffer, err = p.unspill(spilled, buffer); err != nil {
			return err
		}
	}
	if buffer != nil {
		if err := p.encode(buffer, moreRows); err != nil {
			return err
		}
	}
	if p.file == nil || then == keepOpen {
		return nil
	}
	// Once the footer outweighs a row group, only a new file frees memory.
	if group, footer := p.file.parquet.Held(); then == endRowGroup && group > footer {
		return p.file.parquet.Flush()
	}
	return p.finishFile()
}

// unspill encodes spilled rows a stride at a time. It returns the rest of
// them, followed by the rows of last.
func (p *partitionWriter) unspill(spilled extents, last *datafile.Buffer) (*datafile.Buffer, error) {
	w := p.w
	saved := bufio.NewReaderSize(w.spill.reader(spilled), min(spilled.size(), 256<<10))
	buffer := w.encoder.NewBuffer()
	for {
		err := buffer.Load(saved)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("read rows back from a temporary file: %w", err)
		}
		if buffer.Rows() < strideRows && buffer.Size() < w.limits.stride/2 {
			continue
		}
		if err := p.encode(buffer, buffer.Rows()); err != nil {
			return nil, err
		}
		if held := p.account(); held > int64(w.limits.stride) && w.encoded.Load() > int64(w.limits.encoded) {
			if err := p.file.parquet.Flush(); err != nil {
				return nil, err
			}
		}
	}
	if last != nil {
		buffer.Absorb(last)
	}
	return buffer, nil
}

// encode empties the buffer into the partition's files.
func (p *partitionWriter) encode(buffer *datafile.Buffer, moreRows int) error {
	defer buffer.Release()
	for buffer.Rows() > 0 {
		if err := context.Cause(p.w.ctx); err != nil {
			return err
		}
		if p.file == nil {
			p.file = p.w.newFile(p.tuple)
		}
		err := p.file.parquet.Write(buffer, moreRows)
		if err == nil && p.file.parquet.Full() {
			err = p.finishFile()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// account reports the memory of the unfinished file to the Writer, and returns it.
func (p *partitionWriter) account() int64 {
	var held int64
	if p.file != nil {
		group, footer := p.file.parquet.Held()
		held = int64(group + footer)
	}
	p.w.encoded.Add(held - p.encoded.Swap(held))
	return held
}

func (p *partitionWriter) finishFile() error {
	s, err := p.file.finish()
	if err != nil {
		return err
	}
	p.finished = append(p.finished, manifest.DataFile{
		Path: p.file.location, Format: manifest.Parquet,
		SpecID: p.w.meta.Spec().ID(), Partition: p.tuple, SortOrderID: p.w.orderID,
		Records: s.Records, Size: s.Size, Metrics: s.Metrics, SplitOffsets: s.SplitOffsets,
	})
	p.file = nil
	return nil
}

// An outFile is an unfinished data file. It is created in storage only when it
// has bytes to write. While too many files are open, it parks its row groups
// in the spill file instead, until it is finished.
type outFile struct {
	w        *Writer
	location string
	parquet  *datafile.Writer

	parked    extents
	stored    storage.Writer
	counted   bool // among the Writer's open files
	finishing bool
}

func (w *Writer) newFile(tuple partition.Tuple) *outFile {
	name := fmt.Sprintf("%s-%05d.parquet", w.name, w.files.Add(1))
	folders := partition.Path(w.meta.Spec(), w.meta.Schema(), tuple)
	f := &outFile{w: w, location: w.meta.NewDataLocation(folders, name)}
	f.parquet = w.encoder.NewWriter(f)
	return f
}

func (f *outFile) Write(data []byte) (n int, err error) {
	if f.stored == nil && !f.finishing {
		if f.counted = f.w.openFiles.TryAcquire(1); !f.counted {
			f.parked, err = f.w.spill.append(f.parked, data)
			return len(data), err
		}
	}
	if f.stored == nil {
		err = f.create()
	}
	if err == nil {
		n, err = f.stored.Write(data)
	}
	return n, f.explain(err)
}

func (f *outFile) create() error {
	stored, err := f.w.batch.Create(f.location)
	if err != nil {
		return err
	}
	f.stored = stored
	if len(f.parked) > 0 {
		_, err = io.Copy(stored, f.w.spill.reader(f.parked))
	}
	return err
}

func (f *outFile) finish() (datafile.Summary, error) {
	f.finishing = true
	s, err := f.parquet.Close()
	if err != nil {
		return s, err
	}
	if f.counted {
		f.w.openFiles.Release(1)
	}
	return s, f.explain(f.stored.Commit())
}

func (f *outFile) abort() {
	if f.stored != nil {
		f.stored.Abort()
	}
}

func (f *outFile) explain(err error) error {
	if err != nil {
		return fmt.Errorf("write data file %s: %w", f.location, err)
	}
	return nil
}
