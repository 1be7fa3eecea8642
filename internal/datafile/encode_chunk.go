package datafile

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// A chunk chooses between a dictionary and plain values from a glance at its
// first values, or from a larger sample if that leaves doubt.
const dictionaryGlance, dictionarySample = 1024, 4096

// A chunkWriter makes the pages of one column in the open row group.
type chunkWriter struct {
	leaf  *leafSpec
	pages []outPage
	rows  int
	tally tally

	dict      *dictBuilder // nil if no page uses one
	dictPages int
	indexing  bool // the next page may use dict
}

// add cuts the next rows of the chunk into pages of pageRows, or fewer where
// those would be too large. It leaves them to be packed.
func (c *chunkWriter) add(e *Encoder, d leafData, rows, pageRows, expectedRows int) error {
	if c.rows == 0 {
		c.chooseEncoding(d, float64(expectedRows)/float64(rows), e.dictBytes)
	}
	for done := 0; done < rows; {
		n := min(pageRows-done%pageRows, rows-done)
		page, rest := d.cut(c.leaf, n)
		for page.size() > e.pageBytes && n > 1 {
			parts := page.size()/e.pageBytes + 1
			n = (n + parts - 1) / parts
			page, rest = d.cut(c.leaf, n)
		}
		if err := c.addPage(page, n, e.dictBytes); err != nil {
			return err
		}
		d, done = rest, done+n
	}
	return nil
}

// chooseEncoding tries a dictionary on the first values of d. The whole chunk
// is expected to be growth times as long as d.
func (c *chunkWriter) chooseEncoding(d leafData, growth float64, dictBytes int) {
	l, values := c.leaf, d.values(c.leaf)
	negligible := float64(len(d.data))*growth < float64(dictBytes)/1024
	if l.physical == format.Boolean || values == 0 || negligible {
		return
	}
	expected, dict := int(float64(values)*growth), newDictBuilder(l)
	indexes, _ := extend([]int32(nil), min(values, dictionarySample))
	defer recycle(indexes)
	for _, limit := range [...]int{dictionaryGlance, dictionarySample} {
		var sample leafData
		sampled := min(values, limit)
		sample.data, sample.lengths = d.firstValues(l, sampled)
		dict.add(sample, indexes, new(bounds))
		c.indexing = dict.pays(dict.count, sampled, expected, dictBytes)
		// With few repeats, chance could as well have given twice as many.
		withLuck := max(dict.count-(sampled-dict.count)-4, 1)
		if sampled == values || dict.count < sampled/2 || !dict.pays(withLuck, sampled, expected, dictBytes) {
			break
		}
	}
	if c.indexing {
		c.dict = dict
	} else {
		dict.release()
	}
}

func (c *chunkWriter) addPage(d leafData, rows, dictBytes int) error {
	l := c.leaf
	values := d.values(l)
	levels := max(values, len(d.def))
	t := tally{levels: int64(levels), nulls: int64(levels - values)}

	body, err := appendLevels(nil, d.rep, l.maxRep)
	if err != nil {
		return err
	}
	if body, err = appendLevels(body, d.def, l.maxDef); err != nil {
		return err
	}
	page := outPage{kind: format.DataPage, encoding: format.Plain, firstRow: c.rows}
	if indexes, ok := c.index(d, &t.bounds, dictBytes); ok {
		c.dictPages++
		page.encoding = v1Dictionary
		body, err = appendIndexes(body, indexes, c.dict.count)
		recycle(indexes)
	} else {
		levelBytes := len(body)
		body = appendPlain(body, l, d)
		page.valueSize = evenSize(len(body)-levelBytes, values)
	}
	if t.lower == nil {
		t.measure(l, d)
	}
	c.tally.include(l, t)
	t.bounds = t.forFooter(l)
	page.body, page.tally = body, t
	c.pages = append(c.pages, page)
	c.rows += rows
	return err
}

// index returns the dictionary's number for each value of d. It gives up on
// the dictionary, for the rest of the chunk, if they take it past the limit.
func (c *chunkWriter) index(d leafData, b *bounds, limit int) ([]int32, bool) {
	if !c.indexing {
		return nil, false
	}
	count, size := c.dict.count, len(c.dict.plain)
	indexes, _ := extend([]int32(nil), d.values(c.leaf))
	c.dict.add(d, indexes, b)
	if len(c.dict.plain) <= limit {
		return indexes, true
	}
	recycle(indexes)
	c.indexing = false
	c.dict.count, c.dict.plain = count, c.dict.plain[:size]
	c.dict.dropTable()
	if c.dictPages == 0 {
		c.dict.release()
		c.dict = nil
	}
	return nil, false
}

// evenSize returns the size of each value, if all may have the same.
func evenSize(bytes, values int) int {
	if values == 0 || bytes%values != 0 {
		return 0
	}
	return bytes / values
}

func appendLevels(body, levels []byte, greatest byte) ([]byte, error) {
	if greatest == 0 {
		return body, nil
	}
	scratch := reserve([]byte(nil), 2*len(levels))
	defer recycle(scratch)
	runs, err := (&rle.Encoding{BitWidth: bits.Len8(greatest)}).EncodeLevels(scratch, levels)
	body = binary.LittleEndian.AppendUint32(reserve(body, 4+len(runs)), uint32(len(runs)))
	return append(body, runs...), err
}

func appendIndexes(body []byte, indexes []int32, distinct int) ([]byte, error) {
	width := max(1, bits.Len(uint(distinct-1)))
	scratch := reserve([]byte(nil), 5*len(indexes))
	defer recycle(scratch)
	runs, err := (&rle.Encoding{BitWidth: width}).EncodeInt32(scratch, indexes)
	return append(append(reserve(body, 1+len(runs)), byte(width)), runs...), err
}

func appendPlain(body []byte, l *leafSpec, d leafData) []byte {
	var out []byte
	switch l.physical {
	case format.Boolean:
		body, out = extend(body, (len(d.data)+7)/8)
		clear(out)
		for i, bit := range d.data {
			out[i/8] |= bit << (i % 8)
		}
	case format.ByteArray:
		body, out = extend(body, len(d.data)+4*len(d.lengths))
		out = out[:cap(out)]
		from, to := 0, 0
		for _, length := range d.lengths {
			binary.LittleEndian.PutUint32(out[to:], length)
			copyValue(out[to+4:], d.data[from:], int(length))
			from, to = from+int(length), to+4+int(length)
		}
	default:
		body = appendPooled(body, d.data)
	}
	return body
}
