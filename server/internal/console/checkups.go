package console

import (
	"context"
	"sync"
	"time"

	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/storage"
)

const (
	// A report is made again after checkupLife even if nothing was committed, since
	// freshness and expiry depend on the time.
	checkupLife    = time.Minute
	checkupTimeout = 2 * time.Minute
	checkupsAtOnce = 3
	checkupBytes   = 2 << 10 // about
)

// A checkup is the health of one version of a table.
type checkup struct {
	maintenance.HealthReport
	Problem  string // why there is no report
	Time     time.Time
	location string
}

// IsOld tells that the table is being measured again.
func (c *checkup) IsOld() bool { return time.Since(c.Time) >= checkupLife }

// Concerns returns the topics that need attention.
func (c *checkup) Concerns() (topics []maintenance.Topic) {
	for _, f := range c.Findings {
		if f.Attention {
			topics = append(topics, f.Topic)
		}
	}
	return topics
}

// checkups measures tables apart from the requests that ask, since that reads every
// manifest: a list need not wait for its largest table, and has the report next time.
type checkups struct {
	latest  *storage.Cache
	working chan struct{}

	mu      sync.Mutex
	pending map[string]chan struct{}
}

func newCheckups() *checkups {
	return &checkups{
		latest:  storage.NewCache(10_000 * checkupBytes),
		working: make(chan struct{}, checkupsAtOnce), pending: map[string]chan struct{}{},
	}
}

// of waits for a table's report until ctx ends. It then returns an earlier one, or nil.
func (c *checkups) of(ctx context.Context, s *subject) *checkup {
	key := s.Metadata.UUID + s.Name.String()
	last, _ := storage.Peek[*checkup](c.latest, key)
	if last != nil && last.location == s.Location && last.Problem == "" && time.Since(last.Time) < checkupLife {
		return last
	}
	// The checkup that is under way may be of an earlier version, but the next cannot be.
	for range 2 {
		select {
		case <-c.start(context.WithoutCancel(ctx), key, s):
		case <-ctx.Done():
			return last
		}
		if last, _ = storage.Peek[*checkup](c.latest, key); last != nil && last.location == s.Location {
			break
		}
	}
	return last
}

func (c *checkups) start(ctx context.Context, key string, s *subject) (done chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if done = c.pending[key]; done != nil {
		return done
	}
	done = make(chan struct{})
	c.pending[key] = done
	handle, location := s.handle, s.Location // a waiting checkup holds no metadata
	go func() {
		c.working <- struct{}{}
		ctx, cancel := context.WithTimeout(ctx, checkupTimeout)
		defer cancel()
		result := &checkup{Time: time.Now(), location: location}
		var err error
		if result.HealthReport, err = maintenance.Health(ctx, handle); err != nil {
			result.Problem = err.Error()
		}
		<-c.working

		c.mu.Lock()
		defer c.mu.Unlock()
		c.latest.Put(key, result, checkupBytes)
		delete(c.pending, key)
		close(done)
	}()
	return done
}
