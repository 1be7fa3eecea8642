package table

import (
	"context"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/internal/aggregate"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

// ErrOverflow is matched by the error for a sum that its type cannot hold.
var ErrOverflow = aggregate.ErrOverflow

// Aggregate makes the scan's rows an answer about the rows that pass its filter:
// one row, or with [GroupBy] one for each group. [Limit] and [Scan.Count] then
// apply to the answer.
//
//	table.Aggregate("count(*), count(distinct city), sum(amount) as total")
//
// There are count, sum, avg, min and max, with SQL's rules for null. Those not
// named with "as" are called count, count_distinct_city, sum_amount and so on.
// Sums of integers and decimals are exact, or fail with [ErrOverflow].
func Aggregate(aggregates string) ScanOption {
	return scanOptionFunc(func(s *Scan) { s.aggregates = append(s.aggregates, aggregates) })
}

// GroupBy gives the scan a row for each distinct value of some columns, or of the
// year, month, day or hour that they fall in, in ascending order.
//
//	table.GroupBy("city, day(ordered_at) as day")
//
// The periods of a timestamptz are those of [Table.Zone].
func GroupBy(groups string) ScanOption {
	return scanOptionFunc(func(s *Scan) { s.groups = append(s.groups, groups) })
}

func (s *Scan) isAggregate() bool { return len(s.aggregates)+len(s.groups) > 0 }

var errSelectWithAggregate = errors.New("a scan cannot both select columns and aggregate; name the columns to keep as groups")

// readerShare is the part of the memory budget that reads an aggregate's input.
const readerShare = 4

// answer is read for a scan that aggregates.
func (s *Scan) answer(ctx context.Context, files *snapshot.Stream, consume func(arrow.RecordBatch) error) (stats ReadStats, err error) {
	q, budget := s.query.aggregation, s.table.settings.budget
	rows := func(yield func(arrow.RecordBatch, error) bool) {
		var read ReadStats
		var err error
		if q.Input.NumFields() > 0 {
			read, err = s.read(ctx, files, q.Input, math.MaxInt64, yielding(yield))
		} else {
			var count int64
			if count, read, err = s.count(ctx, files, math.MaxInt64); err == nil {
				yield(array.NewRecordBatch(schema.ToArrow(q.Input), nil, count), nil)
			}
		}
		// Every reading meets the same pages and rows; only the bytes add up.
		read.BytesRead += stats.BytesRead
		if stats = read; err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
	err = consumeUpTo(s.limit, q.Run(ctx, rows, budget-budget/readerShare), consume)
	return stats, err
}
