package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/interop/peer"
)

// s3Latency is added to each request that is on the clock. Fixtures and checks go without.
const s3Latency = 20 * time.Millisecond

func onS3(s *settings) []workload {
	snapshots, files, rows := s.scaled(20), s.scaled(200_000), s.scaled(fullRows)
	return []workload{
		s3Workload("s3-commit", fmt.Sprintf("append %d rows, at %s snapshots", smallRows, count(snapshots)),
			func(l *lab, e engine) (measurement, error) { return l.commitOnS3(e, snapshots) }),
		s3Workload("s3-plan", fmt.Sprintf("plan %s files by min/max, cold", count(files)),
			func(l *lab, e engine) (measurement, error) { return l.planOnS3(e, files) }),
		s3Workload("s3-scan", fmt.Sprintf("scan %s rows to Arrow", count(rows)),
			func(l *lab, e engine) (measurement, error) { return l.scanOnS3(e, rows) }),
	}
}

func s3Workload(name, title string, measure func(*lab, engine) (measurement, error)) workload {
	w := workload{
		name: name, title: fmt.Sprintf("S3 with %d ms added to each request: %s", s3Latency.Milliseconds(), title),
		engines: []engine{lakekit, icebergGo}, targets: []target{{2, icebergGo}}, measure: measure,
	}
	if os.Getenv(testenv.S3Variable) == "" {
		w.lacks = testenv.S3Variable
	}
	return w
}

// An s3Lake is one lake, as reached directly and through the proxy that delays.
type s3Lake struct{ near, far peer.Lake }

// newS3Table makes an empty table of orders in the run's bucket, with its catalog on local disk.
func (l *lab) newS3Table() (s3Lake, error) {
	bucket, err := once(l, "a bucket", l.newBucket)
	if err != nil {
		return bucket, err
	}
	dir, err := os.MkdirTemp(l.scratch, "s3-")
	if err != nil {
		return bucket, err
	}
	for _, lake := range []*peer.Lake{&bucket.near, &bucket.far} {
		lake.URI = peer.LocalLake(dir).URI
		lake.Warehouse += "/" + filepath.Base(dir)
	}
	_, err = l.call(lakekit, "create", job.Args{Lake: bucket.near})
	return bucket, err
}

func (l *lab) newBucket() (s3Lake, error) {
	endpoint := os.Getenv(testenv.S3Variable)
	warehouse, properties, remove, err := testenv.NewBucket(endpoint)
	if err != nil {
		return s3Lake{}, err
	}
	l.cleanups = append(l.cleanups, func() { _ = remove() })
	proxy, err := testenv.StartHTTPProxy(endpoint)
	if err != nil {
		return s3Lake{}, err
	}
	l.cleanups = append(l.cleanups, proxy.Close)
	proxy.SetLatency(s3Latency)
	return s3Lake{
		near: peer.Lake{Warehouse: warehouse, Properties: &properties},
		far:  peer.Lake{Warehouse: warehouse, Properties: new(testenv.S3Properties(proxy.URL))},
	}, nil
}

// filledS3Table returns a new table to which an engine has appended an input some times.
func (l *lab) filledS3Table(writer engine, in input, times int) (s3Lake, error) {
	lake, err := l.newS3Table()
	if err == nil {
		a := in.appendTo(lake.near)
		a.Steps = times
		_, err = l.call(writer, "append", a)
	}
	return lake, err
}

// commitOnS3 is [smallAppend] with a new history for each run.
func (l *lab) commitOnS3(e engine, snapshots int) (measurement, error) {
	in, err := l.input(smallRows)
	if err != nil {
		return measurement{}, err
	}
	before := max(1, snapshots/2-1)
	var lake s3Lake
	m, err := l.measure(e, func(call caller) (err error) {
		if lake, err = l.filledS3Table(lakekit, in, before); err == nil {
			a := in.appendTo(lake.far)
			a.WarmUp, a.Steps = 1, snapshots
			_, err = call("append", a)
		}
		return err
	})
	if err != nil {
		return m, err
	}
	return m, l.checkWritten(e, lake.near, in.digest.Times(before+1+snapshots))
}

func (l *lab) planOnS3(e engine, files int) (measurement, error) {
	lake, err := once(l, "the listed table on S3", func() (s3Lake, error) {
		lake, err := l.newS3Table()
		if err == nil {
			_, err = l.call(icebergGo, "list", job.Args{Lake: lake.near, Count: files, Steps: 1})
		}
		return lake, err
	})
	if err != nil {
		return measurement{}, err
	}
	return l.measurePlan(e, job.Args{Lake: lake.far, Steps: 1}, files)
}

// scanOnS3 gives the peer the better of its times on lakekit's files and on its own.
func (l *lab) scanOnS3(e engine, rows int) (best measurement, _ error) {
	in, err := l.input(rows)
	if err != nil {
		return best, err
	}
	for _, writer := range slices.Compact([]engine{lakekit, e}) {
		lake, err := once(l, string(writer)+"'s orders on S3", func() (s3Lake, error) { return l.filledS3Table(writer, in, 1) })
		if err != nil {
			return best, err
		}
		m, err := l.measureScan(e, job.Args{Lake: lake.far, Steps: 1}, in.digest)
		if err != nil {
			return m, err
		}
		if best.seconds == 0 || m.seconds < best.seconds {
			best = m
		}
	}
	return best, nil
}
