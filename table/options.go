package table

import (
	"log/slog"
	"time"

	"github.com/lakekit/lakekit/storage"
)

// DefaultMemoryBudget is about how many bytes one operation may hold.
const DefaultMemoryBudget = 512 << 20

// An Option configures a handle, or the table that [Create] makes.
type Option interface {
	configure(s *settings)
}

type optionFunc func(s *settings)

func (f optionFunc) configure(s *settings) { f(s) }

type settings struct {
	logger   *slog.Logger
	zone     *time.Location
	budget   int64
	progress func(Progress)
	store    storage.Store
	writes   []WriteOption
	create   createSettings
}

func newSettings(opts []Option) settings { return settings{}.with(opts) }

func (s settings) with(opts []Option) settings {
	for _, opt := range opts {
		opt.configure(&s)
	}
	if s.logger == nil {
		s.logger = slog.New(slog.DiscardHandler)
	}
	if s.budget <= 0 {
		s.budget = DefaultMemoryBudget
	}
	if s.progress == nil {
		s.progress = func(Progress) {}
	}
	return s
}

// Logger receives events about commits, retries and scans. Without it, nothing
// is logged.
func Logger(l *slog.Logger) Option { return optionFunc(func(s *settings) { s.logger = l }) }

// Timezone overrides the table's own time zone, unless zone is nil. See [Table.Zone].
func Timezone(zone *time.Location) Option { return optionFunc(func(s *settings) { s.zone = zone }) }

// MemoryBudget sets about how many bytes one operation may hold, in place of
// [DefaultMemoryBudget]. A write that needs more spills to temporary files.
func MemoryBudget(bytes int64) Option { return optionFunc(func(s *settings) { s.budget = bytes }) }

// Store tells [OpenFile] where to read files. Other handles use their catalog's.
func Store(store storage.Store) Option { return optionFunc(func(s *settings) { s.store = store }) }

// Progress is how far an operation has come, in rows.
type Progress struct {
	Done  int64
	Total int64 // 0 if it is not known
}

// OnProgress has report called as reads and writes advance. Operations that run
// at the same time call it at the same time.
func OnProgress(report func(Progress)) Option {
	return optionFunc(func(s *settings) { s.progress = report })
}
