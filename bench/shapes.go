package main

import (
	"fmt"
	"iter"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/shapes"
	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/interop/peer"
	"github.com/lakekit/lakekit/schema"
)

// A shape is a kind of rows on which lakekit was not tuned. Its first column is "id", which counts from 0.
type shape struct {
	name, title string // the title counts the rows
	rows        int
	columns     *schema.Schema
	lacks       string // as a workload's
	batches     func(*lab) iter.Seq2[arrow.RecordBatch, error]
}

func untunedShapes(s *settings) []shape {
	generated := func(of shapes.Shape, rows int, what string) shape {
		rows = s.scaled(rows)
		return shape{
			name: of.Name(), title: count(rows) + " " + what, rows: rows, columns: of.Schema(),
			batches: func(*lab) iter.Seq2[arrow.RecordBatch, error] { return of.Batches(rows, job.Seed) },
		}
	}
	return []shape{
		generated(shapes.Wide, 100_000, "rows of 200 columns"),
		generated(shapes.Nested, 500_000, "nested rows"),
		generated(shapes.Long, 25_000, "texts of 4 kB"),
		generated(shapes.Sparse, 500_000, "rows of 50 columns, 95% null"),
		realFlights(s),
	}
}

// realFlights are the first rows of the file of flights, numbered: all of them at full scale.
func realFlights(s *settings) shape {
	const all = 3_000_000
	rows := min(s.scaled(all), all)
	flights := shape{name: "flights", title: count(rows) + " real flights", rows: rows, columns: schema.MustOf[shapes.FlightRow]()}
	path, found := testenv.SharedPath(flightsFile)
	if !found {
		flights.lacks = "../shared/data/" + flightsFile
	}
	flights.batches = func(l *lab) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			file := ingest.New([]string{path}, ingest.Options{})
			defer file.Close()
			own, err := file.Schema(l.ctx)
			if err != nil {
				yield(nil, err)
				return
			}
			ids, next := array.NewInt64Builder(memory.DefaultAllocator), int64(0)
			for batch, err := range file.Rows(l.ctx, own, nil) {
				if err != nil {
					yield(nil, err)
					return
				}
				n := min(batch.NumRows(), int64(rows)-next)
				for range n {
					ids.Append(next)
					next++
				}
				columns := append([]arrow.Array{ids.NewArray()}, batch.NewSlice(0, n).Columns()...)
				if !yield(array.NewRecordBatch(schema.ToArrow(flights.columns), columns, n), nil) || next == int64(rows) {
					return
				}
			}
		}
	}
	return flights
}

// shapeInput is a file of all the shape's rows.
func (l *lab) shapeInput(s shape) (input, error) {
	return once(l, s.title, func() (input, error) {
		var batches []arrow.RecordBatch
		for batch, err := range s.batches(l) {
			if err != nil {
				return input{}, err
			}
			batches = append(batches, batch)
		}
		return l.save(batches)
	})
}

// newShapeTable makes a lake with an empty table of the shape's columns.
func (l *lab) newShapeTable(s shape) (peer.Lake, error) {
	dir, err := os.MkdirTemp(l.scratch, "lake-")
	if err != nil {
		return peer.Lake{}, err
	}
	lake := peer.LocalLake(dir)
	columns := schema.FormatType(&schema.StructType{FieldList: s.columns.Fields()})
	return lake, l.lakectlIn(lake, "create", job.Table, "--schema", columns[len("struct<"):len(columns)-len(">")])
}

// filledShapeTable returns a table to which an engine has appended the shape's rows.
func (l *lab) filledShapeTable(writer engine, s shape) (peer.Lake, error) {
	return once(l, fmt.Sprintf("%s's table of %s", writer, s.title), func() (peer.Lake, error) {
		in, err := l.shapeInput(s)
		if err != nil {
			return peer.Lake{}, err
		}
		lake, err := l.newShapeTable(s)
		if err == nil {
			_, err = l.call(writer, "append", in.appendTo(lake))
		}
		return lake, err
	})
}
