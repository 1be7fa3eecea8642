package datafile

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

const fileMagic = "PAR1"

// fileFooter stands in for format.FileMetaData, to hold our schemaElement.
type fileFooter struct {
	Version      int32                `thrift:"1,required"`
	Schema       []schemaElement      `thrift:"2,required"`
	Rows         int64                `thrift:"3,required"`
	RowGroups    []format.RowGroup    `thrift:"4,required"`
	CreatedBy    string               `thrift:"6,optional"`
	ColumnOrders []format.ColumnOrder `thrift:"7,optional"`
}

// createdBy has the form that parquet-java must be able to parse before it
// trusts a file's string statistics.
const createdBy = "lakekit version 1.0.0 (build go)"

// chunkIndexes are a chunk's page indexes, encoded.
type chunkIndexes struct{ column, offset []byte }

func (w *Writer) endGroup() error {
	if w.out.offset == 0 {
		w.out.write([]byte(fileMagic))
	}
	if w.rows == 0 {
		return nil
	}
	for i := range w.chunks {
		if c := &w.chunks[i]; c.dict != nil {
			c.dict.dropTable()
			c.pages = append(c.pages, outPage{
				kind: format.DictionaryPage, encoding: v1Dictionary,
				body: c.dict.plain, tally: tally{levels: int64(c.dict.count)}, valueSize: evenSize(len(c.dict.plain), c.dict.count),
			})
		}
	}
	if err := w.packPages(); err != nil {
		return err
	}
	group := format.RowGroup{
		Columns:    make([]format.ColumnChunk, len(w.chunks)),
		NumRows:    int64(w.rows),
		FileOffset: w.out.offset,
		Ordinal:    int16(len(w.groups)),
	}
	for i := range w.chunks {
		c, meta := &w.chunks[i], &group.Columns[i].MetaData
		meta.Codec = w.encoder.packer.codec
		indexes, err := c.writeTo(&w.out, meta)
		if err != nil {
			return err
		}
		group.TotalByteSize += meta.TotalUncompressedSize
		group.TotalCompressedSize += meta.TotalCompressedSize
		w.indexes = append(w.indexes, indexes)
		w.tallies[i].include(c.leaf, c.tally)
	}
	w.groups = append(w.groups, group)
	w.startGroup()
	return nil
}

// writeTo writes the packed pages and describes them in meta.
func (c *chunkWriter) writeTo(out *output, meta *format.ColumnMetaData) (indexes chunkIndexes, err error) {
	write := func(p *outPage) {
		out.write(p.packed)
		meta.TotalCompressedSize += int64(len(p.packed))
		meta.TotalUncompressedSize += int64(p.unpackedSize)
		recycle(p.packed)
	}
	if c.dict != nil {
		meta.DictionaryPageOffset = out.offset
		write(&c.pages[len(c.pages)-1])
		c.pages = c.pages[:len(c.pages)-1]
	}
	meta.DataPageOffset = out.offset
	offsets := format.OffsetIndex{PageLocations: make([]format.PageLocation, len(c.pages))}
	for i := range c.pages {
		p := &c.pages[i]
		offsets.PageLocations[i] = format.PageLocation{
			Offset: out.offset, CompressedPageSize: int32(len(p.packed)), FirstRowIndex: int64(p.firstRow),
		}
		write(p)
	}
	meta.Type, meta.PathInSchema, meta.NumValues = c.leaf.physical, c.leaf.path, c.tally.levels
	meta.Statistics = c.statistics()
	c.listEncodings(meta)

	if indexes.offset, err = appendThrift(nil, &offsets); err == nil && c.tally.nans == 0 {
		indexes.column, err = appendThrift(nil, c.columnIndex())
	}
	return indexes, err
}

// listEncodings tells readers whether the dictionary covers every page.
func (c *chunkWriter) listEncodings(meta *format.ColumnMetaData) {
	meta.Encoding = append(make([]format.Encoding, 0, 3), format.RLE)
	if c.dictPages > 0 {
		meta.Encoding = append(meta.Encoding, v1Dictionary)
		meta.EncodingStats = []format.PageEncodingStats{
			{PageType: format.DictionaryPage, Encoding: v1Dictionary, Count: 1},
			{PageType: format.DataPage, Encoding: v1Dictionary, Count: int32(c.dictPages)},
		}
	}
	if plain := len(c.pages) - c.dictPages; plain > 0 {
		meta.Encoding = append(meta.Encoding, format.Plain)
		meta.EncodingStats = append(meta.EncodingStats, format.PageEncodingStats{
			PageType: format.DataPage, Encoding: format.Plain, Count: int32(plain),
		})
	}
}

// statistics has no bounds for a chunk with NaN, which also gets no column
// index: readers that do not know the NaN count would skip those rows.
func (c *chunkWriter) statistics() format.Statistics {
	l, t := c.leaf, c.tally
	s := format.Statistics{NullCount: t.nulls}
	if l.floating() {
		s.NaNCount = thrift.New(t.nans)
	}
	if t.lower != nil && t.nans == 0 && !t.misleadsJava(l.kind) {
		b := t.forFooter(l)
		s.MinValue, s.IsMinValueExact = b.lower, thrift.New(bytes.Equal(b.lower, t.lower))
		s.MaxValue, s.IsMaxValueExact = b.upper, thrift.New(bytes.Equal(b.upper, t.upper))
	}
	return s
}

func (c *chunkWriter) columnIndex() *format.ColumnIndex {
	l, n := c.leaf, len(c.pages)
	index := &format.ColumnIndex{
		NullPages: make([]bool, n), NullCounts: make([]int64, n),
		MinValues: make([][]byte, n), MaxValues: make([][]byte, n),
	}
	if l.floating() {
		index.NaNCounts = make([]int64, n)
	}
	ascending, descending := true, true
	var last bounds
	for i := range c.pages {
		t := &c.pages[i].tally
		index.NullPages[i], index.NullCounts[i] = t.lower == nil, t.nulls
		index.MinValues[i], index.MaxValues[i] = t.lower, t.upper
		if t.lower == nil {
			continue
		}
		if last.lower != nil {
			lower, upper := l.compare(last.lower, t.lower), l.compare(last.upper, t.upper)
			ascending = ascending && lower <= 0 && upper <= 0
			descending = descending && lower >= 0 && upper >= 0
		}
		last = t.bounds
	}
	switch {
	case ascending:
		index.BoundaryOrder = format.Ascending
	case descending:
		index.BoundaryOrder = format.Descending
	}
	return index
}

// writeFooter writes all column indexes, then all offset indexes, then the footer.
func (w *Writer) writeFooter(rows int64) error {
	columns := len(w.chunks)
	for i, index := range w.indexes {
		if index.column != nil {
			chunk := &w.groups[i/columns].Columns[i%columns]
			chunk.ColumnIndexOffset, chunk.ColumnIndexLength = w.out.offset, int32(len(index.column))
			w.out.write(index.column)
		}
	}
	for i, index := range w.indexes {
		chunk := &w.groups[i/columns].Columns[i%columns]
		chunk.OffsetIndexOffset, chunk.OffsetIndexLength = w.out.offset, int32(len(index.offset))
		w.out.write(index.offset)
	}
	footer, err := appendThrift(nil, &fileFooter{
		Version:      1,
		Schema:       w.encoder.elements,
		Rows:         rows,
		RowGroups:    w.groups,
		CreatedBy:    createdBy,
		ColumnOrders: slices.Repeat([]format.ColumnOrder{{Value: &format.TypeDefinedOrder{}}}, columns),
	})
	w.out.write(footer)
	w.out.write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), fileMagic...))
	return err
}
