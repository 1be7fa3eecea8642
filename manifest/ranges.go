package manifest

import (
	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/schema"
)

// Ranges is what the metrics of a chunk's files prove about one column. It never changes.
type Ranges struct {
	// Span covers every file of the chunk, so a filter can rule them out at once.
	Span filter.Range

	facts  []facts
	bounds []byte   // each file's lower bound, then its upper
	ends   []uint32 // of the bounds, after a leading zero
}

type facts uint8

const (
	hasLower facts = 1 << iota
	hasUpper
	noNulls
	noNaNs
	noValues
)

func (f facts) when(holds bool) facts {
	if holds {
		return f
	}
	return 0
}

// At returns the range of one file.
func (r *Ranges) At(i int) (out filter.Range) {
	f, ends := r.facts[i], r.ends[2*i:2*i+3]
	if f&hasLower != 0 {
		out.Lower = r.bounds[ends[0]:ends[1]]
	}
	if f&hasUpper != 0 {
		out.Upper = r.bounds[ends[1]:ends[2]]
	}
	out.NoNulls, out.NoNaNs, out.NoValues = f&noNulls != 0, f&noNaNs != 0, f&noValues != 0
	return out
}

// Footprint estimates the bytes that the ranges occupy.
func (r *Ranges) Footprint() int64 { return int64(136 + cap(r.facts) + cap(r.bounds) + 4*cap(r.ends)) }

func (r *Ranges) add(v filter.Range) {
	r.facts = append(r.facts, hasLower.when(v.Lower != nil)|hasUpper.when(v.Upper != nil)|
		noNulls.when(v.NoNulls)|noNaNs.when(v.NoNaNs)|noValues.when(v.NoValues))
	middle := len(r.bounds) + len(v.Lower)
	r.bounds = append(append(r.bounds, v.Lower...), v.Upper...)
	r.ends = append(r.ends, uint32(middle), uint32(len(r.bounds)))
}

// span returns a range that covers those of all the files.
func (r *Ranges) span(kind schema.Kind) filter.Range {
	span := filter.Range{NoNulls: true, NoNaNs: true, NoValues: true}
	bounded := kind != schema.KindUUID // writers disagree on their order
	for i := range r.facts {
		file := r.At(i)
		span.NoNulls, span.NoNaNs = span.NoNulls && file.NoNulls, span.NoNaNs && file.NoNaNs
		if file.NoValues {
			continue
		}
		span.NoValues = false
		bounded = bounded && kind.Decodes(file.Lower) && kind.Decodes(file.Upper) && !file.Lower.IsNaN(kind) && !file.Upper.IsNaN(kind)
		if bounded {
			span.Lower, span.Upper = widen(kind, span.Lower, span.Upper, file.Lower)
			span.Lower, span.Upper = widen(kind, span.Lower, span.Upper, file.Upper)
		}
	}
	if !bounded {
		span.Lower, span.Upper = nil, nil
	}
	return span
}

// widen returns bounds that also hold v. Nil bounds hold nothing yet.
func widen(kind schema.Kind, lower, upper, v schema.Value) (_, _ schema.Value) {
	switch {
	case lower == nil:
		return v, v
	case below(kind, upper, v):
		return lower, v
	case below(kind, v, lower):
		return v, upper
	}
	return lower, upper
}
