package datafile

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakekit/lakekit/schema"
)

// A metricsMode says what a manifest records of a column. One above zero is
// the length at which bounds are cut.
type metricsMode int

const (
	metricsNone    metricsMode = -1
	metricsCounts  metricsMode = 0
	metricsDefault metricsMode = 16
	metricsFull    metricsMode = math.MaxInt
)

const (
	defaultMetricsProperty = "write.metadata.metrics.default"
	columnMetricsProperty  = "write.metadata.metrics.column."
	inferredLimitProperty  = "write.metadata.metrics.max-inferred-column-defaults"
)

func parseMetricsMode(text string) (metricsMode, bool) {
	switch text = strings.ToLower(text); text {
	case "none":
		return metricsNone, true
	case "counts":
		return metricsCounts, true
	case "full":
		return metricsFull, true
	}
	text, opened := strings.CutPrefix(text, "truncate(")
	text, closed := strings.CutSuffix(text, ")")
	n, err := strconv.Atoi(text)
	return metricsMode(n), opened && closed && err == nil && n > 0
}

// chooseMetrics gives each column its mode. Unless the table sets a default,
// only its first columns get metrics, so that wide tables keep small manifests.
func (e *Encoder) chooseMetrics(s *schema.Schema, properties map[string]string) error {
	limit, err := intProperty(properties, inferredLimitProperty, 0, 100)
	if err != nil {
		return err
	}
	var inferred []int
	if len(e.leaves) > limit {
		inferred = primitiveIDs(nil, s.Fields())[:limit]
	}
	for i := range e.leaves {
		l := &e.leaves[i]
		l.metrics = metricsDefault
		if len(e.leaves) > limit && !slices.Contains(inferred, l.id) {
			l.metrics = metricsNone
		}
		for _, property := range [...]string{defaultMetricsProperty, columnMetricsProperty + l.name} {
			if text, ok := properties[property]; ok {
				if l.metrics, ok = parseMetricsMode(text); !ok {
					return fmt.Errorf("table property %s is %q: it must be none, counts, truncate(N) or full", property, text)
				}
			}
		}
	}
	return nil
}

// primitiveIDs lists fields in Iceberg Java's order of preference: a struct's
// own primitives, and then those further down.
func primitiveIDs(ids []int, fields []schema.Field) []int {
	var nested [][]schema.Field
	for _, f := range fields {
		if children := schema.Children(f.Type); children != nil {
			nested = append(nested, children)
		} else {
			ids = append(ids, f.ID)
		}
	}
	for _, children := range nested {
		ids = primitiveIDs(ids, children)
	}
	return ids
}

// metricsOf returns what a manifest records of a column with the given size and contents.
func metricsOf(l *leafSpec, size int64, t tally) schema.Metrics {
	m := schema.Metrics{FieldID: l.id, Size: size, Values: -1, Nulls: -1, NaNs: -1}
	if l.maxRep > 0 {
		return m // In a list or map, Parquet's counts mix elements with empty and null parents.
	}
	m.Values, m.Nulls = t.levels, t.nulls
	if l.floating() {
		m.NaNs = t.nans
	}
	if l.metrics == metricsCounts || t.lower == nil || t.misleadsJava(l.kind) {
		return m
	}
	b := t.truncated(l.kind, int(l.metrics))
	m.Lower, m.Upper = l.icebergValue(b.lower), l.icebergValue(b.upper)
	return m
}

// icebergValue converts a plain value to a copy in Iceberg's form, which differs only for decimals.
func (l *leafSpec) icebergValue(plain schema.Value) schema.Value {
	switch {
	case l.kind != schema.KindDecimal:
		return slices.Clone(plain)
	case l.bytewise():
		return schema.DecimalValue(plain.Decimal())
	default:
		return schema.DecimalValue(decimal128.FromI64(plain.Int()))
	}
}
