package simulation

import (
	"fmt"
	"maps"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/faults"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

// A lake is one run: a world with one table, and the record of what happened to it.
type lake struct {
	*testing.T
	world   *faults.World
	faulty  atomic.Bool // whether calls meet faults
	clients atomic.Uint64

	mu       sync.Mutex
	versions []version // the first is from before the table
	records  []*record
	trace    []string
}

// A version is the table as one swap left it.
type version struct {
	*model
	location string
	head     int64 // main's snapshot
	at       time.Time
}

type outcome string

const (
	acknowledged outcome = "acknowledged"
	refused      outcome = "refused"
	crashed      outcome = "crashed"
	unresolved   outcome = "unknown"
	resolvedDone outcome = "resolved as done"
	resolvedNot  outcome = "resolved as not done"
)

// A record is an operation and what its client learned.
type record struct {
	op          operation
	client      string
	first, last int // the versions that were current when it began, and when its outcome was known
	outcome     outcome
	reply
	err   error
	token string
}

func (r *record) String() string {
	return fmt.Sprintf("%s: %T%.300s, begun at version %d: %s %.300q, error %v", r.client, r.op, fmt.Sprint(r.op), r.first, r.outcome, r.answer, r.err)
}

// newLake must be called in a synctest bubble. decide is asked only while faulty is set.
func newLake(t *testing.T, seed uint64, decide func(faults.Call) faults.Fault) *lake {
	l := &lake{T: t, versions: []version{{model: newModel()}}}
	l.world = &faults.World{Files: &storagetest.Memory{}, Seed: seed, OnSwap: l.swapped, Decide: func(c faults.Call) (f faults.Fault) {
		if l.faulty.Load() {
			f = decide(c)
		}
		if f.Name != "" {
			l.tracef("%v meets the fault %q", c, f.Name)
		}
		return f
	}}
	return l
}

func (l *lake) newHost(name string) *host { return &host{lake: l, name: name} }

func (l *lake) start(name string) *faults.Process {
	p, err := l.world.Start(l.Context(), name)
	if err != nil {
		l.Fatal(err)
	}
	return p
}

func (l *lake) tracef(format string, args ...any) {
	line := time.Now().Format("15:04:05.000000 ") + fmt.Sprintf(format, args...)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trace = append(l.trace, line)
}

func (l *lake) history() []version {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.versions
}

func (l *lake) now() int { return len(l.history()) - 1 }

func (l *lake) begin(client string, op operation) *record {
	r := &record{op: op, client: client, first: l.now(), last: math.MaxInt}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records = append(l.records, r)
	return r
}

// read reads a version from the durable files, with nothing cached.
func (l *lake) read(location string, known *past) (v version, err error) {
	t, err := table.OpenFile(l.Context(), location, table.Store(l.world.Files))
	if err != nil {
		return v, err
	}
	v = version{location: location, at: time.Now()}
	v.model, v.head, err = observe(l.Context(), t, known)
	return v, err
}

func (l *lake) swapped(location string) {
	n := l.now()
	previous := l.history()[n]
	v, err := l.read(location, previous.past)
	if err != nil {
		l.Errorf("version %d is not whole as the pointer moves to it: %v", n+1, err)
		v = previous
	}
	l.tracef("version %d", n+1)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.versions = append(l.versions, v)
}

// resolve asks a new process what became of an operation.
func (l *lake) resolve(r *record) error {
	p := l.start("resolver")
	ctx, cancel := faults.WithCancel(p.Context())
	defer cancel()
	committed, err := p.Catalog.Resolve(ctx, r.token)
	if err != nil {
		return err
	}
	found := resolvedNot
	if committed {
		found = resolvedDone
	}
	if r.outcome == unresolved {
		r.outcome, r.last = found, l.now()
	} else if r.outcome != found {
		l.Errorf("%v, but is now %s", r, found)
	}
	return nil
}

// quiet is long enough for every request to arrive, and every retry to end.
const quiet = time.Hour

// finish ends the faults, once every client has stopped, and checks the run.
func (l *lake) finish() {
	l.faulty.Store(false)
	time.Sleep(quiet)
	for _, r := range l.records {
		if r.token == "" {
			continue
		}
		// Only a snapshot outlasts the metadata files that would tell, and only until it expires.
		if _, traceless := r.op.(interface{ leavesNoSnapshot() }); l.resolve(r) != nil && !traceless && !l.expiredSince(r.first) {
			l.Errorf("%v cannot be resolved: %v", r, l.resolve(r))
		}
	}
	// The table must still take writes. This one also deletes old metadata.
	last := l.newHost("last").newClient(0)
	last.do(create{last.newRows(), tableOptions(nil)})
	appendRows(last)
	time.Sleep(quiet)

	if !l.Failed() {
		l.checkKeptSnapshots()
		l.verify()
		l.checkSerialOrder()
	}
	if l.Failed() {
		l.Logf("what happened:\n%s", strings.Join(l.trace, "\n"))
	}
}

// checkKeptSnapshots reads every snapshot of the latest version afresh.
func (l *lake) checkKeptSnapshots() {
	latest := l.history()[l.now()]
	again, err := l.read(latest.location, newModel().past)
	if err != nil {
		l.Errorf("the table no longer reads whole: %v", err)
		return
	}
	for id, held := range again.snapshots {
		if !maps.Equal(held, latest.snapshots[id]) {
			l.Errorf("a snapshot held %v, and now holds %v", latest.snapshots[id], held)
		}
	}
}

func (l *lake) verify() {
	t, err := table.Open(l.Context(), l.start("verifier").Catalog, tableName)
	if err != nil {
		l.Fatal(err)
	}
	if report, err := maintenance.Verify(l.Context(), t, maintenance.VerifyOptions{ReadData: true}); err != nil || len(report.Faults) > 0 {
		l.Errorf("verify finds %v, with error %v", report.Faults, err)
	}
}
