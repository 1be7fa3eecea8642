package datafile

import (
	"fmt"
	"math"
	"strconv"

	"github.com/lakekit/lakekit/schema"
)

// An Encoder knows how one table's rows become Parquet files. It is safe for
// concurrent use.
type Encoder struct {
	elements []schemaElement
	leaves   []leafSpec
	packer   packer

	keepNames bool

	fileBytes, groupBytes, groupRows int
	pageBytes, pageRows, dictBytes   int
}

// An EncoderOption changes what [NewEncoder] does.
type EncoderOption func(*Encoder)

// KeepNames writes field names as they are, for files that will be read by
// name. A table's files have them sanitised, as Iceberg Java's do.
func KeepNames() EncoderOption { return func(e *Encoder) { e.keepNames = true } }

// NewEncoder prepares to write rows of s as the table's properties ask.
func NewEncoder(s *schema.Schema, properties map[string]string, options ...EncoderOption) (*Encoder, error) {
	e := new(Encoder)
	for _, option := range options {
		option(e)
	}
	for _, limit := range []struct {
		to        *int
		property  string
		byDefault int
	}{
		{&e.fileBytes, "write.target-file-size-bytes", 512 << 20},
		{&e.groupBytes, "write.parquet.row-group-size-bytes", 128 << 20},
		{&e.groupRows, "write.parquet.row-group-limit", 1 << 20},
		{&e.pageBytes, "write.parquet.page-size-bytes", 1 << 20},
		{&e.pageRows, "write.parquet.page-row-limit", 20_000},
		{&e.dictBytes, "write.parquet.dict-size-bytes", 2 << 20},
	} {
		var err error
		if *limit.to, err = intProperty(properties, limit.property, 1, limit.byDefault); err != nil {
			return nil, err
		}
	}
	// A page's size must fit an int32, with its levels and after compression.
	e.pageBytes, e.dictBytes = min(e.pageBytes, 1<<29), min(e.dictBytes, 1<<29)

	var err error
	if e.packer, err = newPacker(properties); err != nil {
		return nil, err
	}
	if err := e.addSchema(s); err != nil {
		return nil, err
	}
	if err := e.chooseMetrics(s, properties); err != nil {
		return nil, err
	}
	return e, nil
}

// Columns returns the number of Parquet columns: the schema's primitive fields, at any depth.
func (e *Encoder) Columns() int { return len(e.leaves) }

func intProperty(properties map[string]string, name string, least, byDefault int) (int, error) {
	text, ok := properties[name]
	if !ok {
		return byDefault, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < int64(least) {
		return 0, fmt.Errorf("table property %s is %q: it must be a whole number, %d or more", name, text, least)
	}
	return int(min(n, math.MaxInt/2)), nil
}
