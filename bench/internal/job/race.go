package job

import (
	"errors"
	"io"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// An Appender adds one batch to a table. It is safe for concurrent use.
type Appender func(arrow.RecordBatch) error

// A Racer is one process of several that append to a table at once. It takes two operations, so that every process
// has started before any appends.
type Racer struct {
	// Open connects to the table.
	Open func(Args) (Appender, io.Closer, error)

	append  Appender
	catalog io.Closer
	rows    arrow.RecordBatch
}

// Part returns the rows of a race's i'th append.
func (a Args) Part(rows arrow.RecordBatch, i int) arrow.RecordBatch {
	return rows.NewSlice(int64(i*a.Count), int64((i+1)*a.Count))
}

// Ready reads the input, which is one batch, and opens the table.
func (r *Racer) Ready(a Args) (Result, error) {
	batches, err := ReadStream(a.Input)
	if err != nil {
		return Result{}, err
	}
	r.rows = batches[0]
	r.append, r.catalog, err = r.Open(a)
	return Result{}, err
}

// Race has each goroutine append its own parts of the input, one after another.
func (r *Racer) Race(a Args) (Result, error) {
	result, err := a.Time(func(result *Result) error {
		var writers sync.WaitGroup
		var mu sync.Mutex
		result.Began, result.Failed = time.Now(), map[int]string{}
		for g := range a.Goroutines {
			writers.Go(func() {
				for i := range a.Appends {
					part := a.FirstPart + g*a.Appends + i
					if err := r.append(a.Part(r.rows, part)); err != nil {
						mu.Lock()
						result.Failed[part] = err.Error()
						mu.Unlock()
					}
				}
			})
		}
		writers.Wait()
		result.Ended = time.Now()
		return nil
	})
	return result, errors.Join(err, r.catalog.Close())
}
