package datafile

import (
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lakekit/lakekit/schema"
)

// A Survey examines a file that another program wrote, before it joins a table.
// It takes what it can trust from the footer. For the rest, its caller reads
// the file that Open returns and shows Observe every batch.
type Survey struct {
	file    *File
	encoder *Encoder
	fields  []schema.Field
	mapping schema.NameMapping

	nodes   map[int]*fileNode // the fields that the file has, by ID
	tallies []tally           // for the encoder's leaves
	toRead  []bool            // for the top-level fields

	// reader has the leaves that are read, and tallyOf their places in tallies.
	reader  Encoder
	tallyOf []int
}

// Survey checks that a file's columns fit s, the encoder's schema. A required
// column may be absent if in.Constants has a value for it.
func (e *Encoder) Survey(in Input, s *schema.Schema, mapping schema.NameMapping) (_ *Survey, err error) {
	f := newFile(in.File, in.Location)
	defer f.explain(&err)
	if f.footer, err = readFooter(&f.src); err != nil {
		return nil, err
	}
	v := &Survey{
		file: f, encoder: e, fields: s.Fields(), mapping: mapping,
		nodes: map[int]*fileNode{}, tallies: make([]tally, len(e.leaves)), toRead: make([]bool, s.NumFields()),
	}
	m := matcher{byID: f.footer.root.anyHasID(), constants: in.Constants, nodes: v.nodes}
	if err := m.matchStruct(place{node: f.footer.root, mapping: mapping}, v.fields, ""); err != nil {
		return nil, err
	}
	for i, field := range v.fields {
		v.toRead[i] = v.mayHoldForbiddenNull(field)
	}
	for i := range e.leaves {
		l := &e.leaves[i]
		if node := v.nodes[l.id]; node != nil && !v.tallyFromFooter(l, node.leaf, &v.tallies[i]) {
			v.toRead[l.hops[0].child] = true
		}
	}
	return v, nil
}

// Has reports whether the file stores a field.
func (v *Survey) Has(id int) bool { return v.nodes[id] != nil }

// chunksOf returns a leaf's part of each row group that has rows.
func (f *footer) chunksOf(leaf *fileLeaf) (chunks []*fileChunk) {
	for _, group := range f.RowGroups {
		if group.Rows > 0 {
			chunks = append(chunks, &group.Chunks[leaf.index])
		}
	}
	return chunks
}

func (v *Survey) mayHoldForbiddenNull(field schema.Field) bool {
	node := v.nodes[field.ID]
	if node == nil {
		return false
	}
	if field.Required && node.optional {
		for _, chunk := range v.file.footer.chunksOf(node.firstLeaf()) {
			if nulls := chunk.Meta.Statistics.Nulls; !nulls.Valid || nulls.V != 0 {
				return true
			}
		}
	}
	return slices.ContainsFunc(schema.Children(field.Type), v.mayHoldForbiddenNull)
}

// tallyFromFooter reports whether the footer tells all that must be known of a leaf.
func (v *Survey) tallyFromFooter(l *leafSpec, stored *fileLeaf, t *tally) bool {
	switch {
	case stored.physical == format.Int96: // it may hide nanoseconds
		return false
	case l.maxRep > 0 || l.metrics == metricsNone:
		return true
	case l.floating(): // footers seldom count NaNs, and lose the sign of a zero
		return false
	}
	c, _ := schema.FindID(iceberg.NewSchema(0, v.fields[l.hops[0].child]), l.id)
	b := &binding{wanted: &wanted{kind: l.kind}, leaf: stored}
	b.conversion, _ = stored.conversionTo(c.Type) // the matcher has checked it
	for _, chunk := range v.file.footer.chunksOf(stored) {
		own, nulls := tally{levels: chunk.Meta.Values}, chunk.Meta.Statistics.Nulls
		if stored.maxDef > 0 {
			if own.nulls = nulls.V; !nulls.Valid || nulls.V < 0 || nulls.V > own.levels {
				return false
			}
		}
		if r := v.file.chunkRange(b, chunk); own.nulls < own.levels {
			if r.Lower == nil || l.kind == schema.KindString && (!utf8.Valid(r.Lower) || !utf8.Valid(r.Upper)) {
				return false
			}
			own.bounds = bounds{l.plainValue(r.Lower), l.plainValue(r.Upper)}
		}
		t.include(l, own)
	}
	return true
}

// plainValue is the reverse of icebergValue.
func (l *leafSpec) plainValue(v schema.Value) []byte {
	switch {
	case l.kind != schema.KindDecimal:
		return v
	case l.bytewise():
		sign := slices.Repeat([]byte{byte(int8(v[0]) >> 7)}, l.width)
		return append(sign, v...)[len(v):]
	default:
		return schema.IntValue(schema.KindLong, int64(v.Decimal().LowBits()))[:l.width]
	}
}

// Open prepares to read what the footer leaves open, and the caller's columns
// too. Constants fill those that the file lacks. It returns the batches' schema.
func (v *Survey) Open(columns []schema.Column, constants map[int]schema.Value, batchBytes int) (_ *File, _ *schema.Schema, err error) {
	defer v.file.explain(&err)
	for _, c := range columns {
		v.toRead[c.Path[0]] = true
	}
	var fields []schema.Field
	positions := make([]int, len(v.fields))
	for i, field := range v.fields {
		if positions[i] = len(fields); v.toRead[i] {
			fields = append(fields, field)
		}
	}
	for i, l := range v.encoder.leaves {
		if v.toRead[l.hops[0].child] {
			l.hops = slices.Clone(l.hops)
			l.hops[0].child = positions[l.hops[0].child]
			v.reader.leaves, v.tallyOf, v.tallies[i] = append(v.reader.leaves, l), append(v.tallyOf, i), tally{}
		}
	}
	projection := iceberg.NewSchema(0, fields...)
	scan, err := NewScan(ScanOptions{Projection: projection, Mapping: v.mapping, BatchBytes: batchBytes})
	if err != nil {
		return nil, nil, err
	}
	return v.file, projection, v.file.prepare(scan, constants, true)
}

// Observe measures a batch as a writer would.
func (v *Survey) Observe(b arrow.RecordBatch) error {
	buffer := v.reader.NewBuffer()
	defer buffer.Release()
	if err := v.reader.Scatter(b, []Share{{To: buffer}}); err != nil {
		return err
	}
	for i, d := range buffer.leaves {
		if l := &v.reader.leaves[i]; l.maxRep == 0 {
			own := tally{levels: b.NumRows(), nulls: b.NumRows() - int64(d.values(l))}
			own.measure(l, d)
			v.tallies[v.tallyOf[i]].include(l, own)
		}
	}
	return nil
}

// Summary describes the file, once all of it has been observed.
func (v *Survey) Summary() Summary {
	f := v.file.footer
	s := Summary{Records: f.Rows, Size: v.file.src.size}
	for i := range v.encoder.leaves {
		if l := &v.encoder.leaves[i]; l.metrics != metricsNone && v.Has(l.id) {
			var size int64
			for _, chunk := range f.chunksOf(v.nodes[l.id].leaf) {
				size += chunk.Meta.CompressedSize
			}
			s.Metrics = append(s.Metrics, metricsOf(l, size, v.tallies[i]))
		}
	}
	for _, chunk := range f.chunksOf(f.leaves[0]) {
		s.SplitOffsets = append(s.SplitOffsets, chunk.bytes().start)
	}
	slices.Sort(s.SplitOffsets)
	return s
}
