package table

import (
	"context"
	"iter"
)

// Commits yields the commit that the scan reads and then those that it descends from, as
// far as they have not expired. An error is the last thing yielded.
func (s *Scan) Commits(ctx context.Context) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		q, err := s.resolve(ctx)
		if err != nil {
			yield(Event{}, err)
			return
		}
		if q.snapshot == nil {
			return
		}
		for snap, err := range q.entry.Metadata.Ancestors(q.snapshot.ID) {
			if err != nil {
				yield(Event{}, s.table.named(err))
				return
			}
			if !yield(eventOf(snap), nil) {
				return
			}
		}
	}
}
