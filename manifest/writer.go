package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/lakekit/lakekit/internal/avro"
	"github.com/lakekit/lakekit/schema"
)

// blockBytes is large enough to compress well, and small enough to stay in a core's cache.
const blockBytes = 256 << 10

// Codec is the compression of a manifest or list. Files under 16 KiB are left
// uncompressed whatever the codec.
type Codec = avro.Codec

// CodecProperty is the table property that chooses the Codec.
const CodecProperty = "write.avro.compression-codec"

// ParseCodec returns the codec for a value of CodecProperty, which may be empty.
func ParseCodec(name string) (Codec, error) {
	switch strings.ToLower(name) {
	case "", "gzip", "deflate":
		return avro.Deflate, nil
	case "zstd", "zstandard":
		return avro.Zstd, nil
	case "snappy":
		return avro.Snappy, nil
	case "uncompressed", "none", "null":
		return avro.Uncompressed, nil
	}
	return "", fmt.Errorf("table property %s is %q: use gzip, zstd, snappy or uncompressed", CodecProperty, name)
}

// Writer encodes one manifest in memory. After an error, drop it.
type Writer struct {
	layout  *Layout
	builder *avro.Builder
	target  int64
	file    File
}

// NewWriter starts a manifest that the given snapshot adds, to be of about
// targetSize bytes.
func (l *Layout) NewWriter(snapshotID, sequenceNumber, targetSize int64, codec Codec) *Writer {
	summaries := make([]Summary, len(l.types))
	for i := range summaries {
		summaries[i] = Summary{NoNulls: true, NoNaNs: true}
	}
	return &Writer{l, avro.NewBuilder(l.header, codec), min(targetSize, MaxFileBytes/2), File{
		SpecID: l.spec.ID(), Deletes: l.deletes, Partitions: summaries,
		SnapshotID: snapshotID, SequenceNumber: sequenceNumber, MinSequenceNumber: sequenceNumber,
	}}
}

// Full reports whether the manifest has about its target size, or is as large as
// one should get.
func (w *Writer) Full() bool { return int64(w.builder.Size()) >= w.target || w.builder.Full() }

// Add appends an entry, whose partition values must not change before Finish.
func (w *Writer) Add(e *Entry) error {
	f := &e.File
	if err := w.check(e); err != nil {
		return fmt.Errorf("file %s: %w", f.Path, err)
	}
	dst := avro.AppendLong(w.builder.Block, int64(e.Status))
	dst = appendOptionalLong(dst, e.SnapshotID, true)
	dst = appendOptionalLong(dst, e.SequenceNumber, e.SequenceNumber != Unknown)
	dst = appendOptionalLong(dst, e.FileSequenceNumber, e.FileSequenceNumber != Unknown)
	dst = avro.AppendLong(dst, int64(f.Content))
	dst = avro.AppendBytes(avro.AppendBytes(dst, f.Path), f.Format)
	for i, v := range f.Partition {
		t := w.layout.types[i]
		if dst = avro.AppendPresent(dst, v != nil); v != nil {
			var err error
			if dst, err = t.append(dst, v); err != nil {
				return fmt.Errorf("file %s: partition field %q: %w", f.Path, w.layout.spec.Field(i).Name, err)
			}
		}
		w.file.Partitions[i].cover(t.kind, v)
	}
	dst = avro.AppendLong(avro.AppendLong(dst, f.Records), f.Size)
	for _, id := range [...]int{idColumnSizes, idValueCounts, idNullCounts, idNaNCounts, idLowerBounds, idUpperBounds} {
		dst = appendMetrics(dst, id, f.Metrics)
	}
	dst = appendOptionalBytes(dst, f.KeyMetadata)
	dst = appendOptionalArray(dst, f.SplitOffsets, avro.AppendLong)
	dst = appendOptionalArray(dst, f.EqualityIDs, func(dst []byte, id int) []byte { return avro.AppendLong(dst, int64(id)) })
	dst = appendOptionalLong(dst, int64(f.SortOrderID), f.Content != PositionDeletes)
	if dst = avro.AppendPresent(dst, f.ReferencedDataFile != ""); f.ReferencedDataFile != "" {
		dst = avro.AppendBytes(dst, f.ReferencedDataFile)
	}
	if w.layout.version >= 3 {
		dst = appendRowID(dst, f.FirstRowID)
		dst = appendOptionalLong(dst, f.ContentOffset, f.ContentSize > 0)
		dst = appendOptionalLong(dst, f.ContentSize, f.ContentSize > 0)
	}
	w.builder.Block = dst
	w.builder.EndRecord()

	w.file.count(e)
	if e.Status != Deleted && e.SequenceNumber != Unknown {
		w.file.MinSequenceNumber = min(w.file.MinSequenceNumber, e.SequenceNumber)
	}
	// Near the target, only compressing tells how much room is left.
	if len(dst) >= blockBytes || len(dst) >= avro.WorthCompressing && w.Full() {
		return w.builder.Flush()
	}
	return nil
}

// check refuses an entry that could not be read back.
func (w *Writer) check(e *Entry) error {
	switch f := &e.File; {
	case f.SpecID != w.file.SpecID || len(f.Partition) != len(w.layout.types):
		return fmt.Errorf("its %d partition values of spec %d do not fit a manifest of spec %d", len(f.Partition), f.SpecID, w.file.SpecID)
	case len(f.Metrics) > maxItems || len(f.SplitOffsets) > maxItems || len(f.EqualityIDs) > maxItems:
		return errItems
	case f.IsVector() && w.layout.version < 3:
		return errors.New("a deletion vector needs format version 3")
	case f.IsVector() && (f.ContentSize == 0 || f.ReferencedDataFile == ""):
		return errors.New("the deletion vector lacks its size or its data file")
	}
	return e.check(len(e.File.Path) > 0 && len(e.File.Format) > 0, w.file.Deletes)
}

// Finish returns the manifest's description for the list, and the bytes to store at path.
func (w *Writer) Finish(path string) (File, []byte, error) {
	data, err := w.builder.Finish()
	w.file.Path, w.file.Length = path, int64(len(data))
	for i := range w.file.Partitions {
		s := &w.file.Partitions[i]
		s.Lower, s.Upper = bytes.Clone(s.Lower), bytes.Clone(s.Upper) // they belong to entries
		// Java orders UUIDs as signed numbers, the format as bytes, and a summary
		// without bounds means "all null". Only no summary misleads nobody.
		if w.layout.types[i].kind == schema.KindUUID && !bytes.Equal(s.Lower, s.Upper) {
			w.file.Partitions = nil
			break
		}
	}
	return w.file, data, err
}

// appendMetrics encodes one of the maps from column to statistic.
func appendMetrics(dst []byte, id int, metrics []schema.Metrics) []byte {
	known := 0
	for i := range metrics {
		if bound, count := metricOf(&metrics[i], id); bound != nil || count >= 0 {
			known++
		}
	}
	if dst = avro.AppendPresent(dst, known > 0); known == 0 {
		return dst
	}
	dst = avro.AppendLong(dst, int64(known))
	for i := range metrics {
		switch bound, count := metricOf(&metrics[i], id); {
		case bound != nil:
			dst = avro.AppendBytes(avro.AppendLong(dst, int64(metrics[i].FieldID)), bound)
		case count >= 0:
			dst = avro.AppendLong(avro.AppendLong(dst, int64(metrics[i].FieldID)), count)
		}
	}
	return avro.AppendLong(dst, 0)
}

// metricOf returns the bound or the count that the map with the given ID holds.
func metricOf(m *schema.Metrics, id int) (bound schema.Value, count int64) {
	switch id {
	case idLowerBounds:
		return m.Lower, Unknown
	case idUpperBounds:
		return m.Upper, Unknown
	}
	return nil, *countOf(m, id)
}

func appendOptionalLong(dst []byte, n int64, present bool) []byte {
	if dst = avro.AppendPresent(dst, present); present {
		dst = avro.AppendLong(dst, n)
	}
	return dst
}

func appendOptionalBytes(dst, value []byte) []byte {
	if dst = avro.AppendPresent(dst, value != nil); value != nil {
		dst = avro.AppendBytes(dst, value)
	}
	return dst
}

// appendOptionalArray encodes nil as null.
func appendOptionalArray[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	if dst = avro.AppendPresent(dst, items != nil); items == nil {
		return dst
	}
	if len(items) > 0 {
		dst = avro.AppendLong(dst, int64(len(items)))
	}
	for _, item := range items {
		dst = appendItem(dst, item)
	}
	return avro.AppendLong(dst, 0)
}
