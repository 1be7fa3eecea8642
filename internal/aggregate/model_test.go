package aggregate_test

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/randrows"
	"github.com/lakekit/lakekit/schema"
)

// A term is a function of a column, or for a group perhaps the column itself.
type term struct {
	function string
	randrows.Column
}

func (t term) String() string {
	switch t.function {
	case "":
		return t.Quoted
	case "rows":
		return "count(*)"
	case "distinct":
		return "count(distinct " + t.Quoted + ")"
	}
	return t.function + "(" + t.Quoted + ")"
}

func textOf(prefix string, terms []term) (texts []string) {
	for i, t := range terms {
		texts = append(texts, fmt.Sprintf("%s as %s%d", t, prefix, i))
	}
	return texts
}

func cellsOf(batches []arrow.RecordBatch, path ...int) (values []schema.Value) {
	for _, b := range batches {
		cells := column.NewCells(column.Leaf(b, path))
		for row := range int(b.NumRows()) {
			values = append(values, slices.Clone(cells.At(row)))
		}
	}
	return values
}

func compare(k schema.Kind, a, b schema.Value) int {
	if a == nil || b == nil {
		return strings.Compare(fmt.Sprint(a != nil), fmt.Sprint(b != nil))
	}
	return schema.Compare(k, a, b)
}

// keyOf returns a value that sorts and groups as the term does, and its kind.
func (t term) keyOf(v schema.Value, zone *time.Location) (schema.Value, schema.Kind) {
	k := schema.KindOf(t.Type)
	if t.function == "" || v == nil {
		return v, k
	}
	at := v.Time(k)
	if k.HasZone() {
		at = at.In(zone)
	}
	y, m, d := at.Date()
	switch t.function {
	case "year":
		m, d = 1, 1
	case "month":
		d = 1
	}
	return schema.IntValue(schema.KindLong, time.Date(y, m, d, 0, 0, 0, 0, time.UTC).Unix()), schema.KindLong
}

// shown returns a key as the answer has it.
func (t term) shown(key schema.Value) schema.Value {
	switch k := schema.KindOf(t.Type); {
	case key == nil:
	case t.function == "year":
		return schema.IntValue(schema.KindInt, int64(time.Unix(key.Int(), 0).UTC().Year()))
	case t.function == "month":
		return schema.Value(time.Unix(key.Int(), 0).UTC().Format("2006-01"))
	case t.function == "day":
		return schema.IntValue(schema.KindDate, key.Int()/86400)
	case k.IsFloat() && key.Float() == 0:
		return schema.FloatValue(k, 0)
	}
	return key
}

// of works out an aggregate from a group's values. It returns false for an overflow.
func (t term) of(values []schema.Value) (schema.Value, bool) {
	k, rows := schema.KindOf(t.Type), len(values)
	values = slices.DeleteFunc(values, func(v schema.Value) bool { return v == nil })
	order := func(a, b schema.Value) int { return schema.Compare(k, a, b) }
	switch {
	case t.function == "rows":
		return schema.IntValue(schema.KindLong, int64(rows)), true
	case t.function == "distinct":
		slices.SortFunc(values, order)
		values = slices.CompactFunc(values, func(a, b schema.Value) bool { return order(a, b) == 0 })
		fallthrough
	case t.function == "count":
		return schema.IntValue(schema.KindLong, int64(len(values))), true
	case len(values) == 0:
		return nil, true
	case t.function == "min":
		return slices.MinFunc(values, order), true
	case t.function == "max":
		return slices.MaxFunc(values, order), true
	case k.IsFloat():
		return t.ofFloats(values), true
	}
	sum := new(big.Int)
	for _, v := range values {
		if k == schema.KindDecimal {
			sum.Add(sum, v.Decimal().BigInt())
		} else {
			sum.Add(sum, big.NewInt(v.Int()))
		}
	}
	mean := new(big.Rat).SetFrac(sum, big.NewInt(int64(len(values))))
	switch {
	case k != schema.KindDecimal && t.function == "sum":
		return schema.IntValue(schema.KindLong, sum.Int64()), sum.IsInt64()
	case k != schema.KindDecimal:
		f, _ := mean.Float64()
		return schema.FloatValue(schema.KindDouble, f), true
	case t.function == "avg":
		sum.SetString(strings.Replace(mean.FloatString(min(4, 38-t.Type.(schema.DecimalType).Precision())), ".", "", 1), 10)
	}
	if len(strings.TrimPrefix(sum.String(), "-")) > 38 {
		return nil, false
	}
	return schema.DecimalValue(decimal128.FromBigInt(sum)), true
}

// ofFloats is Neumaier's summation.
func (t term) ofFloats(values []schema.Value) schema.Value {
	var sum, lost float64
	for _, v := range values {
		large, small := sum, v.Float()
		if math.Abs(large) < math.Abs(small) {
			large, small = small, large
		}
		sum = large + small
		lost += large - sum + small
	}
	if !math.IsInf(sum, 0) {
		sum += lost
	}
	if t.function == "avg" {
		sum /= float64(len(values))
	}
	return schema.FloatValue(schema.KindDouble, sum)
}

// modelAnswer sorts the rows by their keys, and works out each group by itself. It
// returns the answer by columns, or false for an overflow.
func modelAnswer(batches []arrow.RecordBatch, groups, aggregates []term, zone *time.Location) ([][]schema.Value, bool) {
	var rest []int
	for _, b := range batches {
		for range b.NumRows() {
			rest = append(rest, len(rest))
		}
	}
	var columns [][]schema.Value
	for _, t := range slices.Concat(groups, aggregates) {
		columns = append(columns, cellsOf(batches, t.Path...))
	}
	kinds := make([]schema.Kind, len(groups))
	for i, g := range groups {
		for row, v := range columns[i] {
			if v != nil {
				columns[i][row], kinds[i] = g.keyOf(v, zone)
			}
		}
	}
	order := func(a, b int) (order int) {
		for i := 0; i < len(groups) && order == 0; i++ {
			order = compare(kinds[i], columns[i][a], columns[i][b])
		}
		return order
	}
	slices.SortStableFunc(rest, order)
	answer := make([][]schema.Value, len(columns))
	for first := len(groups) == 0; first || len(rest) > 0; first = false {
		n := 0
		for n < len(rest) && order(rest[0], rest[n]) == 0 {
			n++
		}
		for i, g := range groups {
			answer[i] = append(answer[i], g.shown(columns[i][rest[0]]))
		}
		for i := len(groups); i < len(columns); i++ {
			var values []schema.Value
			for _, row := range rest[:n] {
				values = append(values, columns[i][row])
			}
			v, fits := aggregates[i-len(groups)].of(values)
			if !fits {
				return nil, false
			}
			answer[i] = append(answer[i], v)
		}
		rest = rest[n:]
	}
	return answer, true
}
