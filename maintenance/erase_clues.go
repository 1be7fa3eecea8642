package maintenance

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/marks"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// summaryPartitions is followed by a partition's path, in the keys of Java's summaries.
const summaryPartitions = "partitions."

// cutBoundLength is where writers cut a bound of text by default.
const cutBoundLength = 16

// A clue is the values that a piece of metadata spells out, by field ID.
type clue map[int][]schema.Value

// An erasureFilter judges metadata by an erasure's condition. It is safe for concurrent use.
type erasureFilter struct {
	*filter.Bound
	meta    *metadata.Table
	columns map[int]schema.Column // those that it tests
}

func newErasureFilter(where *filter.Bound, meta *metadata.Table) erasureFilter {
	f := erasureFilter{where, meta, map[int]schema.Column{}}
	for _, id := range where.FieldIDs() {
		f.columns[id], _ = schema.FindID(meta.Schema(), id)
	}
	return f
}

func mayPass(b *filter.Bound, rangeOf func(fieldID int) filter.Range) bool {
	var verdict [1]filter.Verdict
	b.Judge(func(id int) func(int) filter.Range {
		return func(int) filter.Range { return rangeOf(id) }
	}, verdict[:])
	return verdict[0] != filter.None
}

// mayBeIn returns a test of whether a file of some spec may have rows that pass.
func (f erasureFilter) mayBeIn(spec *partition.Spec, types []schema.Type) func(*manifest.DataFile) bool {
	inclusive, _ := f.Project(spec)
	return func(file *manifest.DataFile) bool {
		return mayPass(inclusive, func(id int) filter.Range {
			for i, field := range spec.Fields() {
				if field.FieldID == id {
					return filter.Exactly(schema.KindOf(types[i]), file.Partition[i])
				}
			}
			return filter.Range{}
		}) && mayPass(f.Bound, func(id int) filter.Range {
			if i := slices.IndexFunc(file.Metrics, func(m schema.Metrics) bool { return m.FieldID == id }); i >= 0 {
				return filter.RangeOf(file.Metrics[i])
			}
			return filter.Range{}
		})
	}
}

// shownBy tells whether a row made only of a clue's values would pass. That a value
// lies between two bounds shows nothing.
func (f erasureFilter) shownBy(c clue) bool {
	return mayPass(f.Bound, func(id int) filter.Range {
		kind := schema.KindOf(f.columns[id].Type)
		var ranges []filter.Range
		for _, v := range c[id] {
			if v != nil && kind.Decodes(kind.Widened(v)) {
				ranges = append(ranges, valuesStarting(kind, kind.Widened(v)))
			}
		}
		all := filter.Range{NoNulls: true, NoNaNs: true, NoValues: len(ranges) == 0, Lacks: func(v schema.Value) bool {
			return !slices.ContainsFunc(ranges, func(r filter.Range) bool { return r.Meets(kind, filter.Exactly(kind, v)) })
		}}
		for i, r := range ranges {
			if i == 0 || schema.Compare(kind, r.Lower, all.Lower) < 0 {
				all.Lower = r.Lower
			}
			if i == 0 || schema.Compare(kind, r.Upper, all.Upper) > 0 {
				all.Upper = r.Upper
			}
		}
		return all
	})
}

// valuesStarting covers what a bound may have been cut from. An upper one has its last byte raised.
func valuesStarting(kind schema.Kind, v schema.Value) filter.Range {
	r := filter.Range{Lower: v, Upper: v, NoNulls: true, NoNaNs: true}
	if (kind == schema.KindString || kind == schema.KindBinary) && (len(v) == cutBoundLength || utf8.RuneCount(v) == cutBoundLength) {
		r.Lower = v[:len(v)-1]
		r.Upper = slices.Concat(r.Lower, bytes.Repeat([]byte{0xff}, cutBoundLength))
	}
	return r
}

// identityField returns the column whose value a partition field holds as it is, or 0.
func identityField(field iceberg.PartitionField) int {
	if _, same := field.Transform.(iceberg.IdentityTransform); same {
		return field.SourceID()
	}
	return 0
}

func (f erasureFilter) shownByEntry(file *manifest.DataFile, spec *partition.Spec) bool {
	c := clue{}
	for _, m := range file.Metrics {
		c[m.FieldID] = []schema.Value{m.Lower, m.Upper}
	}
	for i, field := range spec.Fields() {
		id := identityField(field)
		c[id] = append(c[id], file.Partition[i])
	}
	return f.shownBy(c)
}

func (f erasureFilter) shownByListed(m *manifest.File) bool {
	spec, err := f.meta.SpecByID(m.SpecID)
	if err != nil || len(m.Partitions) != spec.NumFields() {
		return false
	}
	c := clue{}
	for i, field := range spec.Fields() {
		c[identityField(field)] = []schema.Value{m.Partitions[i].Lower, m.Partitions[i].Upper}
	}
	return f.shownBy(c)
}

// shownByPath looks at folders named COLUMN=VALUE.
func (f erasureFilter) shownByPath(path string) bool {
	c := clue{}
	for folder := range strings.SplitSeq(path, "/") {
		name, escaped, _ := strings.Cut(folder, "=")
		text, err := url.QueryUnescape(escaped)
		for id, column := range f.columns {
			if err == nil && column.FullName == name && schema.KindOf(column.Type).IsPrimitive() {
				v, _ := schema.TextParser(column.Type, nil)(nil, text) // other text is no value
				c[id] = append(c[id], v)
			}
		}
	}
	return len(c) > 0 && f.shownBy(c)
}

func (f erasureFilter) shownBySummary(snap *metadata.Snapshot) bool {
	c := clue(filter.Literals(snap.Summary[marks.Filter]))
	for key, value := range snap.Summary {
		if path, is := strings.CutPrefix(key, summaryPartitions); is && f.shownByPath(path) {
			return true
		}
		for id, column := range f.columns {
			if strings.HasPrefix(key, marks.LabelPrefix) && schema.KindOf(column.Type) == schema.KindString {
				c[id] = append(c[id], schema.Value(value))
			}
		}
	}
	return len(c) > 0 && f.shownBy(c)
}

// readsFrom tells whether a delete file has any column of the condition. One that has
// none would read as nulls, which some conditions pass.
func (f erasureFilter) readsFrom(file *manifest.DataFile) bool {
	tested := func(id int) bool {
		_, is := f.columns[id]
		return is
	}
	return len(f.columns) == 0 || slices.ContainsFunc(file.EqualityIDs, tested) ||
		slices.ContainsFunc(file.Metrics, func(m schema.Metrics) bool { return tested(m.FieldID) })
}
