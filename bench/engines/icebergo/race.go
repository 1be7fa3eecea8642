package main

import (
	"context"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go/catalog"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/interop/icebergo"
)

const (
	// Shorter pauses spend the cores on lost attempts, and longer ones leave them idle at the end.
	firstPause, longestPause = 100 * time.Millisecond, time.Second
	retryFor                 = 5 * time.Minute
)

// openToRace does what iceberg-go leaves to its user. Goroutines take turns, and an append that loses to another
// process reloads the table and tries again. Its own commit.retry.* settings cover only a lost swap, not a stale handle.
func openToRace(a job.Args) (job.Appender, io.Closer, error) {
	ctx := context.Background()
	cat, err := icebergo.Open(ctx, a.Lake)
	if err != nil {
		return nil, nil, err
	}
	t, err := cat.LoadTable(ctx, catalog.ToIdentifier(job.Table))
	var turn sync.Mutex
	return func(batch arrow.RecordBatch) error {
		turn.Lock()
		defer turn.Unlock()
		deadline := time.Now().Add(retryFor)
		for pause := firstPause; ; pause = min(2*pause, longestPause) {
			err := appendBatches(ctx, t, batch)
			if err == nil || time.Now().After(deadline) {
				return err
			}
			time.Sleep(rand.N(pause))
			if err := t.Refresh(ctx); err != nil {
				return err
			}
		}
	}, cat, err
}
