package main

import (
	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/internal/shapes"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// structSources turn the input into the structs of its shape.
var structSources = map[string]func(job.Args) (table.Source, error){
	"wide": structsOf[shapes.WideRow], "nested": structsOf[shapes.NestedRow], "long": structsOf[shapes.LongRow],
	"sparse": structsOf[shapes.SparseRow], "flights": structsOf[shapes.FlightRow],
}

func structsOf[T any](a job.Args) (table.Source, error) {
	decoder, err := schema.NewDecoder[T](schema.MustOf[T]())
	if err != nil {
		return nil, err
	}
	batches, err := job.ReadStream(a.Input)
	rows := make([]T, 0, a.Count)
	for i := 0; i < len(batches) && err == nil; i++ {
		rows, err = decoder.Decode(rows, batches[i])
	}
	return table.Rows(rows), err
}
