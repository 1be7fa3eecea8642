package interop

import (
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakekit/lakekit/interop/peer"
	"github.com/lakekit/lakekit/table"
)

var numbers = dataset{{name: "n", kind: "int", values: []string{"1", "2"}}}

// A contest is engines that append to one table at once, each time rows with new IDs.
type contest struct {
	nextID atomic.Int64

	mu           sync.Mutex
	acknowledged []row
	commits      map[string]int // by engine
	overlaps     map[string]int // appends during which another engine committed
	refusals     map[string]int
}

// turn has an engine append once. It may refuse, as long as it says so.
func (c *contest) turn(t *testing.T, engine string, tryAppend func(first, end int) error) (commits int) {
	const rows = 3
	end := int(c.nextID.Add(rows))
	c.mu.Lock()
	before := len(c.acknowledged)
	c.mu.Unlock()
	err := tryAppend(end-rows, end)

	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.acknowledged) > before {
		c.overlaps[engine]++
	}
	switch {
	case err == nil:
		c.commits[engine]++
		c.acknowledged = append(c.acknowledged, rowsOf(numbers.batch(t, end-rows, end), numbers.columns())...)
	case engine != "lakekit" && strings.Contains(err.Error(), "CommitFailedException"):
		c.refusals[engine]++
	default:
		t.Errorf("%s: %v", engine, err)
	}
	return c.commits[engine]
}

// decided reports whether every engine has committed often, and the others have come between the start
// and the end of the peers' appends. lakekit's are too short to wait for that.
func (c *contest) decided(peers []remote) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	least := c.commits["lakekit"]
	for _, r := range peers {
		least = min(least, c.commits[r.name], c.overlaps[r.name])
	}
	return least >= 6
}

// It is not parallel, because a host answers one call at a time.
func TestThreeEnginesAppendAtOnce(t *testing.T) {
	onBothCatalogs(t, func(t *testing.T, lake peer.Lake) { appendAtOnce(t, lake, "shared.contest", spark, pyiceberg) })
}

// appendAtOnce has lakekit and its peers append to a new table, and checks that each then reads every acknowledged row once.
func appendAtOnce(t *testing.T, lake peer.Lake, name string, peers ...remote) {
	ours := connect(t, lake)
	s := ours.create(t, tableRef{lake, name}, numbers, nil)
	readers := []reader{ours}
	for _, r := range peers {
		r.append(t, s, 1) // which also starts its host
		readers = append(readers, r)
	}
	c := &contest{
		acknowledged: rowsOf(numbers.batch(t, 0, s.rows), numbers.columns()),
		commits:      map[string]int{}, overlaps: map[string]int{}, refusals: map[string]int{},
	}
	c.nextID.Store(int64(s.rows))

	handle := ours.open(t, s.tableRef)
	appenders := map[string]func(first, end int) error{"lakekit": func(first, end int) error {
		_, err := handle.Append(t.Context(), numbers.source(t, first, end))
		return err
	}}
	for _, r := range peers {
		appenders[r.name] = func(first, end int) error {
			return r.host.process.Call(r.name+".append", args{"lake": lake, "table": s.name, "rows": numbers.file(t, first, end)}, nil)
		}
	}
	deadline := time.Now().Add(3 * time.Minute)
	var engines sync.WaitGroup
	for name, tryAppend := range appenders {
		engines.Go(func() {
			for !c.decided(peers) && !t.Failed() {
				commits := c.turn(t, name, tryAppend)
				if time.Now().After(deadline) {
					t.Error("the engines did not all commit, or did not meet")
				}
				// Whoever is ahead waits longer, or the slowest would never win.
				time.Sleep(rand.N(time.Duration(commits+1) * 30 * time.Millisecond))
			}
		})
	}
	engines.Wait()
	t.Logf("commits %v, overlaps %v, refusals %v", c.commits, c.overlaps, c.refusals)
	for _, engine := range readers {
		q := query{Columns: numbers.columns()}
		compareRows(t, engine, q, c.acknowledged, engine.read(t, s.tableRef, q).Rows)
	}
}

// A feed is a writer whose batch n is the row with ID n-1.
type feed struct {
	*sample
	table     *table.Table
	snapshots map[int64]int64 // by batch
}

func newFeed(t *testing.T, batches int64) *feed {
	lake := newLake(t, "sqlite")
	ours := connect(t, lake)
	s := ours.create(t, tableRef{lake, "shared.feed"}, numbers, nil)
	f := &feed{s, ours.open(t, s.tableRef), map[int64]int64{}}
	for n := range batches {
		f.snapshots[n+1] = must(f.send(t, n+1))(t).SnapshotID
	}
	return f
}

func (f *feed) send(t *testing.T, n int64) (table.Commit, error) {
	return f.table.Append(t.Context(), numbers.source(t, int(n-1), int(n)), table.Batch("feed", n, strings.Repeat("x", int(n))))
}

// checkStandsAt checks that the writer can repeat batch n and go on from it, and do nothing else.
func (f *feed) checkStandsAt(t *testing.T, n int64, engine reader) {
	t.Helper()
	if last := must(f.table.Writer(t.Context(), "feed"))(t); last == nil || last.Batch != n || len(last.Checkpoint) != int(n) {
		t.Fatalf("the writer is at %+v, want batch %d", last, n)
	}
	for _, outOfTurn := range []int64{n - 1, n + 2} {
		if _, err := f.send(t, outOfTurn); !errors.Is(err, table.ErrFenced) {
			t.Errorf("batch %d after %d gave %v", outOfTurn, n, err)
		}
	}
	if !must(f.send(t, n))(t).Repeat || must(f.send(t, n+1))(t).Repeat {
		t.Errorf("batch %d must be a repeat, and the next must not", n)
	}
	f.rows = int(n + 1)
	f.checkRows(t, engine)
}

func (f *feed) checkExpired(t *testing.T) {
	t.Helper()
	meta := must(f.table.Entry(t.Context()))(t).Metadata
	for n, id := range f.snapshots {
		if meta.HasSnapshot(id) {
			t.Fatalf("the snapshot of batch %d has not expired", n)
		}
	}
}

const (
	sparkCompacts = "call default.system.rewrite_data_files(table => 'shared.feed', options => map('rewrite-all', 'true'))"
	sparkExpires  = "call default.system.expire_snapshots(table => 'shared.feed', older_than => timestamp '9999-01-01', retain_last => 1)"
)

func TestAWriterRecordSurvivesCompactionAndExpiry(t *testing.T) {
	t.Parallel()
	for engine, expire := range map[remote]func(*testing.T, tableRef){
		spark:     func(t *testing.T, ref tableRef) { sparkSQL(t, ref, sparkExpires) },
		pyiceberg: func(t *testing.T, ref tableRef) { python.callOn(t, ref, "pyiceberg.expire", args{}, nil) },
	} {
		t.Run(engine.name, func(t *testing.T) {
			f := newFeed(t, 3)
			sparkSQL(t, f.tableRef, sparkCompacts)
			expire(t, f.tableRef)
			f.checkExpired(t)
			f.checkStandsAt(t, 3, engine)
		})
	}
}

func TestAWriterRecordFollowsSparksRollback(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 4)
	sparkSQL(t, f.tableRef, "call default.system.rollback_to_snapshot('shared.feed', %d)", f.snapshots[2])
	f.checkStandsAt(t, 2, spark)
}
