package maintenance

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/lakekit/lakekit/table"
)

// A PurgeReport tells which files were deleted, or in a plan would be.
type PurgeReport struct {
	Removal
	// TooRecent counts the files that stay in the table's folders because the table
	// never reached them, and they are too young to be taken for its orphans.
	TooRecent int64 `json:"too_recent"`
	// Unfinished is the name under which a purge that failed midway has left the table.
	Unfinished string `json:"unfinished,omitempty"`
}

// A PurgePlan holds the files that go when a table is dropped with its files.
type PurgePlan struct {
	PurgeReport
	search  *orphanSearch
	planned string // the metadata file that it holds for
	// The indexes are what leads to the contents, so they go last.
	contents, indexes fileList
	ledger            *PurgePlan // nil if the table has none
}

// PlanPurge finds all that a table reaches, its earlier metadata, its orphans and its
// ledger. It changes nothing, and stops for the same reasons as [PlanOrphans].
func PlanPurge(ctx context.Context, t *table.Table) (*PurgePlan, error) {
	entry, err := t.Entry(ctx)
	if err != nil {
		return nil, err
	}
	p, err := planPurge(ctx, t, isPurging(entry))
	if err != nil {
		return nil, notPurged(t, err)
	}
	r, err := newRemover(p.search.live.entry)
	if err == nil {
		r.dryRun = true
		p.Removal, err = r.remove(ctx, p.all())
	}
	if err == nil {
		p.ledger, err = planLedgerPurge(ctx, t.Catalog(), entry)
	}
	if err != nil {
		return nil, notPurged(t, err)
	}
	if p.ledger != nil {
		p.add(p.ledger.Removal)
	}
	return p, nil
}

func notPurged(t *table.Table, err error) error {
	return fmt.Errorf("table %s was not dropped, and no file was deleted: %w", t.Name(), err)
}

func planPurge(ctx context.Context, t *table.Table, resumed bool) (*PurgePlan, error) {
	s := &orphanSearch{table: t, cutoff: time.Now().Add(-DefaultOrphanAge), allMetadata: true, purging: true, resumed: resumed}
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	p := &PurgePlan{PurgeReport: PurgeReport{TooRecent: s.tooRecent}, search: s, planned: s.live.entry.Location}
	inside := s.live.expected.len()
	taken := make([]bool, inside+s.live.others.len())
	w := walk{entry: s.live.entry, visit: func(f File) error {
		i, found := s.live.expected.index(f.Location)
		if !found {
			i, found = s.live.others.index(f.Location)
			i += inside
		}
		switch {
		case !found || taken[i]:
			return nil
		case f.Kind == DataFile || f.Kind == DeleteFile || f.Kind == StatisticsFile:
			p.contents.add(f)
		default:
			p.indexes.add(f)
		}
		taken[i] = true
		return nil
	}}
	if err := w.all(ctx); err != nil {
		return nil, err
	}
	for _, files := range []iter.Seq[File]{s.orphans(), slices.Values(s.bookkeeping)} {
		for f := range files {
			p.indexes.add(f)
		}
	}
	return p, nil
}

// ToDelete yields the files that Run would delete.
func (p *PurgePlan) ToDelete(ctx context.Context) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		for plan := p; plan != nil; plan = plan.ledger {
			for f, err := range deletable(ctx, plan.search, plan.all()) {
				if !yield(f, err) {
					return
				}
			}
		}
	}
}

func (p *PurgePlan) all() iter.Seq[File] {
	return func(yield func(File) bool) {
		for _, list := range []*fileList{&p.contents, &p.indexes} {
			for f := range list.all() {
				if !yield(f) {
					return
				}
			}
		}
	}
}
