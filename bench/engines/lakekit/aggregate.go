package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/table"
)

func aggregate(a job.Args) (job.Result, error) {
	opts := []table.ScanOption{table.Aggregate(a.Question.Aggregates)}
	if a.Question.Groups != "" {
		opts = append(opts, table.GroupBy(a.Question.Groups))
	}
	if a.Question.Where != "" {
		opts = append(opts, table.Where(a.Question.Where))
	}
	var answer []arrow.RecordBatch
	result, err := timeOnTable(a, func(ctx context.Context, t *table.Table, _ *job.Result) error {
		answer = nil
		for batch, err := range t.Scan(opts...).Batches(ctx) {
			if err != nil {
				return err
			}
			batch.Retain()
			answer = append(answer, batch)
		}
		return nil
	})
	for _, batch := range answer {
		for row := range int(batch.NumRows()) {
			result.Answer = append(result.Answer, lineOf(batch, row))
		}
	}
	return result, err
}

func lineOf(batch arrow.RecordBatch, row int) string {
	var cells []string
	for _, column := range batch.Columns() {
		if floats, ok := column.(*array.Float64); ok {
			cells = append(cells, fmt.Sprintf("%.9f", floats.Value(row)))
		} else {
			cells = append(cells, column.ValueStr(row))
		}
	}
	return strings.Join(cells, " ")
}
