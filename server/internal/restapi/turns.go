package restapi

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/lakekit/lakekit/catalog"
)

// turns lines up this server's commits to each table. They would be right without it,
// but of those that ran at once, all but one would write a metadata file in vain.
type turns struct {
	mu    sync.Mutex
	lines map[catalog.Ident]*line
}

type line struct {
	front  chan struct{} // full while somebody has the turn
	length int
}

// take waits for the turn at every table, in one order, so that two transactions
// never wait for each other.
func (t *turns) take(ctx context.Context, names []catalog.Ident) (release func(), err error) {
	slices.SortFunc(names, func(a, b catalog.Ident) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Table, b.Table))
	})
	names = slices.Compact(names)
	var taken []*line
	release = func() {
		for i, l := range taken {
			<-l.front
			t.leave(names[i], l)
		}
	}
	for _, name := range names {
		l := t.join(name)
		select {
		case l.front <- struct{}{}:
			taken = append(taken, l)
		case <-ctx.Done():
			t.leave(name, l)
			release()
			return nil, fmt.Errorf("nothing was committed, as others were committing to %s: %w", name, ctx.Err())
		}
	}
	return release, nil
}

func (t *turns) join(name catalog.Ident) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lines == nil {
		t.lines = map[catalog.Ident]*line{}
	}
	if t.lines[name] == nil {
		t.lines[name] = &line{front: make(chan struct{}, 1)}
	}
	t.lines[name].length++
	return t.lines[name]
}

func (t *turns) leave(name catalog.Ident, l *line) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l.length--; l.length == 0 {
		delete(t.lines, name)
	}
}
