package ingest

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/table"
)

// retryFailedAfter is how long a bad file that stays as it is rests. The fault may have
// been the storage's, or the table may since have been altered to take it.
const retryFailedAfter = time.Minute

// Watch does what [Folder.Ingest] does again and again, with a pause in between, until
// ctx ends. It loads a file only once two passes in a row have seen the same size and
// time, so the pause should be longer than any that a file's writer makes.
//
// It yields every pass with its error, and goes on after one unless the caller stops.
func (f Folder) Watch(ctx context.Context, cat catalog.Catalog, name string, pause time.Duration, opts ...table.Option) iter.Seq2[Pass, error] {
	return func(yield func(Pass, error) bool) {
		g, err := f.start(ctx, cat, name, opts)
		if err == nil && pause <= 0 {
			err = errors.New("the pause between passes must be more than zero")
		}
		if err != nil {
			yield(Pass{}, err)
			return
		}
		g.watch, g.Load.SkipEmpty = &watch{}, false
		for yield(g.pass(ctx)) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
		}
	}
}

// A watch remembers the files that the last pass saw and did not know. A nil watch
// takes every file for steady.
type watch struct {
	before, now map[string]watched
}

type watched struct {
	size, modified int64
	failure        error
	failed         time.Time
}

func (w *watch) nextPass() {
	if w != nil {
		w.before, w.now = w.now, map[string]watched{}
	}
}

// look reports whether the last pass saw a file as it is, and whether that failed lately.
func (w *watch) look(file *dropped) (steady bool, failure error) {
	if w == nil {
		return true, nil
	}
	s, seen := w.before[file.Name]
	steady = seen && s.size == file.Size && s.modified == file.Modified
	if !steady || time.Since(s.failed) >= retryFailedAfter {
		s = watched{size: file.Size, modified: file.Modified}
	}
	w.now[file.Name] = s
	return steady, s.failure
}

func (w *watch) fail(file *dropped, err error) {
	if w != nil {
		w.now[file.Name] = watched{file.Size, file.Modified, err, time.Now()}
	}
}
