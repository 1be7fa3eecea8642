package filter

import (
	"errors"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// ValueOf returns an argument, of any kind that [Parse] takes, as a value of type
// t. Nil is null. One that t cannot hold exactly is an error.
func ValueOf(arg any, t schema.Type, zone *time.Location) (schema.Value, error) {
	l, err := literalOf(arg)
	if errors.Is(err, errNull) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	v, where, err := l.place(t, zone)
	if err == nil && where != exact {
		return schema.TextParser(t, zone)(nil, l.text) // for its reason
	}
	return v, err
}

func testOf(f schema.Field, op op, negated bool, values ...schema.Value) *Bound {
	b := &Bound{op: op, negated: negated, fieldID: f.ID, fieldType: f.Type, kind: schema.KindOf(f.Type), values: values}
	b.sortValues()
	return b
}

// DiffersFrom keeps the rows in which a field is not v. Here null is a value too.
func DiffersFrom(f schema.Field, v schema.Value) *Bound {
	if v == nil {
		return testOf(f, opNull, true)
	}
	return AnyOf(testOf(f, opNull, false), testOf(f, opIn, true, v))
}

// Covering keeps every row that lies in one of some partitions, and maybe others.
func Covering(spec *partition.Spec, s *schema.Schema, tuples []partition.Tuple) *Bound {
	var fields []*Bound
	for i, f := range spec.Fields() {
		source, live := schema.FindID(s, f.SourceID())
		_, isIdentity := f.Transform.(iceberg.IdentityTransform)
		_, isByTime := f.Transform.(iceberg.TimeTransform)
		if !live || !isIdentity && !isByTime {
			continue
		}
		var values []schema.Value
		var either []*Bound
		for _, tuple := range tuples {
			if tuple[i] == nil {
				either = []*Bound{testOf(source.Field, opNull, false)}
			} else {
				values = append(values, tuple[i])
			}
		}
		switch {
		case isIdentity:
			either = append(either, testOf(source.Field, opIn, false, values...))
		case len(values) > 0:
			either = append(either, coveringPeriods(source.Field, f.Transform, values))
		}
		fields = append(fields, AnyOf(either...))
	}
	return AllOf(fields...)
}

// coveringPeriods keeps the times from the first of some periods to the last.
func coveringPeriods(source schema.Field, t partition.Transform, periods []schema.Value) *Bound {
	first, last := periods[0].Int(), periods[0].Int()
	for _, period := range periods {
		first, last = min(first, period.Int()), max(last, period.Int())
	}
	var limits []*Bound
	// A limit that the type cannot hold limits nothing.
	if from, err := schema.TimeValue(schema.KindOf(source.Type), partition.PeriodStart(t, first)); err == nil {
		limits = append(limits, testOf(source, opLess, true, from))
	}
	if to, err := schema.TimeValue(schema.KindOf(source.Type), partition.PeriodStart(t, last+1)); err == nil {
		limits = append(limits, testOf(source, opLess, false, to))
	}
	return AllOf(limits...)
}
