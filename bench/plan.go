package main

import (
	"bytes"
	_ "embed" // the fixture's source
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/interop/peer"
)

func plans(s *settings) []workload {
	files := s.scaled(200_000)
	cold := plan("plan-cold", "cold", files, job.Args{Steps: 1}, target{5, icebergGo})
	cold.floor = func(l *lab) (func() error, error) { return inflateFloor(l, files) }
	return []workload{cold, plan("plan-warm", "warm", files, job.Args{WarmUp: 1, Steps: 1}, target{200, icebergGo})}
}

func plan(name, how string, files int, a job.Args, t target) workload {
	return workload{
		name: name, title: fmt.Sprintf("plan %s files by min/max, %s", count(files), how),
		engines: tableEngines, targets: []target{t},
		measure: func(l *lab, e engine) (m measurement, err error) {
			if a.Lake, err = l.listedTable(files); err != nil {
				return m, err
			}
			return l.measurePlan(e, a, files)
		},
	}
}

// measurePlan times the search for one of a listed table's files.
func (l *lab) measurePlan(e engine, a job.Args, files int) (measurement, error) {
	chosen := files * 5 / 8
	a.Where = &job.Equal{Column: "order_id", Value: int64(chosen)*job.ListedRows + 7}
	want := []string{job.ListedPath(chosen)}
	return l.measure(e, func(call caller) error {
		got, err := call("plan", a)
		if err == nil && !slices.Equal(got.Paths, want) {
			err = fmt.Errorf("wrong plan: %q of %d files, want %q", got.Paths[:min(3, len(got.Paths))], len(got.Paths), want)
		}
		return err
	})
}

//go:embed engines/icebergo/list.go
var listSource []byte

// listedTable returns a table of many files, whose manifests iceberg-go wrote. It is kept from run to run, until
// the code that lists the files changes.
func (l *lab) listedTable(files int) (peer.Lake, error) {
	dir, err := peer.Once("listed", fmt.Append(nil, listSource, files, job.ListedPath(0), job.ListedRows), func(dir string) error {
		lake, err := l.createTable(dir, "")
		if err == nil {
			_, err = l.call(icebergGo, "list", job.Args{Lake: lake, Count: files, Steps: 1})
		}
		return err
	})
	return peer.LocalLake(dir), err
}

// inflateFloor reads and inflates the manifests on every core.
func inflateFloor(l *lab, files int) (func() error, error) {
	lake, err := l.listedTable(files)
	if err != nil {
		return nil, err
	}
	manifests, err := job.Files(lake, ".avro")
	manifests = slices.DeleteFunc(manifests, func(f job.File) bool { return strings.HasPrefix(filepath.Base(f.Path), "snap-") })
	return func() error {
		return onEveryCore(manifests, func() func(job.File) error {
			inflater := flate.NewReader(nil)
			return func(file job.File) error { return inflate(inflater, file.Path) }
		})
	}, err
}

func inflate(inflater io.Reader, path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// The header and every block of an Avro file end with the same marker.
	end := len(data) - 16
	for _, block := range bytes.Split(data[:end], data[end:])[1:] {
		for range 2 { // the number of records, and the size
			_, n := binary.Varint(block)
			block = block[n:]
		}
		if err := inflater.(flate.Resetter).Reset(bytes.NewReader(block), nil); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, inflater); err != nil {
			return err
		}
	}
	return nil
}
