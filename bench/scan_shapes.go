package main

import (
	"github.com/lakekit/lakekit/bench/internal/job"
)

// shapeScans read the untuned shapes whole, from lakekit's files and from PyIceberg's. Every engine reads the same files.
func shapeScans(s *settings) (rows []workload) {
	for _, shape := range untunedShapes(s) {
		row := func(name, title string, writer engine) workload {
			return workload{
				name: name, title: title, engines: tableEngines, targets: []target{{1, fasterPeer}}, lacks: shape.lacks,
				measure: func(l *lab, e engine) (measurement, error) { return l.measureShapeScan(e, writer, shape) },
			}
		}
		rows = append(rows,
			row("scan-"+shape.name, "scan "+shape.title, lakekit),
			row("scan-"+shape.name+"-foreign", "the same, as PyIceberg wrote them", pyiceberg))
	}
	return rows
}

func (l *lab) measureShapeScan(e, writer engine, s shape) (measurement, error) {
	in, err := l.shapeInput(s)
	if err != nil {
		return measurement{}, err
	}
	lake, err := l.filledShapeTable(writer, s)
	if err != nil {
		return measurement{}, err
	}
	return l.measureScan(e, job.Args{Lake: lake, Steps: 1}, in.digest)
}
