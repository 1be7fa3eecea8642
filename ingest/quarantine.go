package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/zeebo/xxh3"

	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// ErrMostlyBad is matched by the error for a load that would quarantine more rows
// than it loads. The fault then lies with the file, or with how it is read.
var ErrMostlyBad = errors.New("most rows are bad")

var errQuarantinedEvents = errors.New("change events cannot be quarantined, since each depends on those before it")

// quarantine gathers the bad rows of one try at a load.
type quarantine struct {
	files []*sieve // that have been read to their end
	// reading is the file whose rows are being yielded.
	reading *sieve
	// spool is nil while the files are only examined, and in a dry run.
	spool *spool
}

// writeSifted is write for a load that has a quarantine. The bad rows commit before
// tx does, so a crash between the two loses none.
func (l *loading) writeSifted(ctx context.Context, tx *table.Tx, rows table.Source) error {
	destination, err := l.openQuarantine(ctx)
	if err != nil {
		return l.inQuarantine(err)
	}
	q := &quarantine{}
	if !tx.IsDryRun() {
		q.spool = &spool{}
		defer q.spool.close()
	}
	if err := l.writeRows(ctx, tx, q.rows(tx, l.in, rows)); err != nil {
		return err
	}
	_, l.result.Quarantined = q.count()
	if q.spool == nil {
		return nil
	}
	writer, batch := tx.Batch()
	return l.inQuarantine(l.commitBadRows(ctx, destination, q, fmt.Sprintf("%q %q %d", l.ID, writer, batch)))
}

// attach has the files read with q, until detach is called.
func (q *quarantine) attach(in *Input) (detach func()) {
	earlier := make([]*quarantine, len(in.sources))
	for i, src := range in.sources {
		earlier[i], src.quarantine = src.quarantine, q
	}
	return func() {
		for i, src := range in.sources {
			src.quarantine = earlier[i]
		}
	}
}

// rows yields those of rows, which come from in, that tx will take.
func (q *quarantine) rows(tx *table.Tx, in *Input, rows table.Source) table.Source {
	screened := tx.Screen(rows, func(row int, cause error) error {
		return q.reading.setAside(q.reading.recordOf(row).because(cause))
	})
	return func(ctx context.Context, s *schema.Schema, zone *time.Location) iter.Seq2[arrow.RecordBatch, error] {
		return func(yield func(arrow.RecordBatch, error) bool) {
			defer q.attach(in)()
			for batch, err := range screened(ctx, s, zone) {
				if !yield(batch, err) || err != nil {
					return
				}
			}
			if err := q.checkShare(); err != nil {
				yield(nil, err)
			}
		}
	}
}

// sifting returns use, for a file that has been given a sieve.
func (q *quarantine) sifting(src *source, use func(file) error) func(file) error {
	if q == nil {
		return use
	}
	return func(f file) error {
		s := &sieve{spool: q.spool, source: src, content: xxh3.New()}
		switch f := f.(type) {
		case *csvFile:
			f.sieve = s
		case *jsonFile:
			f.sieve = s
		case *parquetFile:
			f.sieve = s
		default:
			return errQuarantinedEvents
		}
		q.reading = s
		err := use(f)
		if parquet, ok := f.(*parquetFile); ok && err == nil && s.bad > 0 {
			err = parquet.identify(s.content)
		}
		s.digest, s.content, s.recordOf = s.content.Sum128(), nil, nil
		q.files = append(q.files, s)
		return err
	}
}

func (q *quarantine) count() (rows, bad int64) {
	for _, s := range q.files {
		rows, bad = rows+s.rows, bad+s.bad
	}
	return rows, bad
}

// checkShare blames the file that did most to tip the balance. A folder's files are
// judged one by one, since it is chance which of them share a load.
func (q *quarantine) checkShare() error {
	rows, bad := q.count()
	if bad == 0 {
		return nil
	}
	worst := slices.MaxFunc(q.files, func(a, b *sieve) int { return cmp.Compare(2*a.bad-a.rows, 2*b.bad-b.rows) })
	if worst.source.nameInFolder != "" {
		rows, bad = worst.rows, worst.bad
	}
	if 2*bad <= rows {
		return nil
	}
	return inFile(worst.source.name(), fmt.Errorf("%w (%d of %d), so none was loaded or quarantined; for example, %s",
		ErrMostlyBad, worst.bad, worst.rows, worst.example))
}
