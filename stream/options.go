package stream

import (
	"fmt"
	"time"
)

const (
	defaultInterval = 10 * time.Second
	// Two buffers then take a quarter of the budget, and tidying another. The rest is
	// for encoding one buffer, and for the garbage collector's slack.
	buffersPerBudget, tidiersPerBudget = 8, 4
)

// An Option configures a [Writer].
type Option func(s *settings)

type settings struct {
	interval time.Duration
	size     int64
	named    bool
	name     string
	untidy   bool
}

func newSettings(budget int64, opts []Option) (settings, error) {
	s := settings{interval: defaultInterval, size: max(budget/buffersPerBudget, 1)}
	for _, opt := range opts {
		opt(&s)
	}
	if s.interval < 0 || s.size <= 0 {
		return s, fmt.Errorf("a stream needs an interval of 0 or more and a size above 0, not %v and %d bytes", s.interval, s.size)
	}
	return s, nil
}

// FlushEvery sets how long a row waits for others before it is committed, in place
// of ten seconds. With 0, a commit starts as soon as the one before has ended.
func FlushEvery(interval time.Duration) Option { return func(s *settings) { s.interval = interval } }

// FlushSize sets how many bytes of rows, in memory, start a commit. The default is
// an eighth of the handle's [table.MemoryBudget]. A writer holds about twice this at
// most: the rows that it is committing, and the next.
func FlushSize(bytes int64) Option { return func(s *settings) { s.size = bytes } }

// Name makes the writer commit numbered batches under that name, as [table.Batch]
// does, each with the latest checkpoint given to [Writer.AddUpTo].
//
// A name has one writer at a time. [Open] takes it over, with a commit of no rows,
// and an earlier writer stops with [table.ErrFenced] at its next commit.
func Name(writer string) Option { return func(s *settings) { s.named, s.name = true, writer } }

// WithoutTidying leaves compaction and expiry to something else, such as lakectl maintain.
func WithoutTidying() Option { return func(s *settings) { s.untidy = true } }
