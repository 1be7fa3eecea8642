package simulation

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakekit/lakekit/internal/faults"
	"github.com/lakekit/lakekit/metadata"
)

// A workload is a few operations. Unless it creates the table, it finds one with rows.
type workload struct {
	name    string
	creates bool
	run     func(c *client)
}

var workloads = []workload{
	{"create with rows", true, func(c *client) { c.do(create{c.newRows(), tableOptions(nil)}) }},
	{"appends", false, func(c *client) {
		appendRows(c)
		appendRows(c)
	}},
	{"group commit", false, func(c *client) { together(c.newClient(1), c.newClient(2), c.newClient(3)) }},
	{"rival", false, func(c *client) { together(c, c.lake.newHost("rival").newClient(0)) }},
	{"batches", false, func(c *client) {
		c.do(batch{"w0", 7, 0, 2, false})
		c.do(batch{"w0", 7, 0, 2, false})
		c.do(batch{"w0", 7, 0, 2, false})
		c.do(batch{"w0", 7, 0, 1, false}) // from a stale replica
	}},
	{"transaction", false, transact},
	{"property", false, changeProperty},
	{"tag", false, createTag},
	{"reload after rollback", false, reloadAfterRollback},
	{"publish", false, stageAndPublish(false)},
	{"replayed publish", false, stageAndPublish(true)},
	{"delete", false, func(c *client) { c.do(deletion{band{0, 1000}}) }},
	{"upserts", false, func(c *client) {
		c.do(upsert{[]row{{"a", 1}, {"b", 2}}})
		c.do(upsert{[]row{{"a", 3}, {"c", 4}}})
	}},
	{"compact and expire", false, func(c *client) {
		c.unharmed(func() { appendRows(c) })
		compactFiles(c)
		c.do(expiry{retainLast: 1})
	}},
	{"scan", false, scanLatest},
}

// together has each client append, all at nearly the same time.
func together(clients ...*client) {
	var wg sync.WaitGroup
	for _, c := range clients {
		wg.Go(func() { appendRows(c) })
		time.Sleep(time.Microsecond)
	}
	wg.Wait()
}

// meet runs the workload with a fault at its nth call. It returns the calls, and how
// many times the pointer moved for it.
func (w workload) meet(t *testing.T, fault faults.Fault, n int) (calls []faults.Call, commits int) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t, 0, func(c faults.Call) faults.Fault {
			if calls = append(calls, c); len(calls) == n {
				return fault
			}
			return faults.Fault{}
		})
		if !w.creates {
			c := l.newHost("first").newClient(0)
			c.do(create{c.newRows(), tableOptions(map[string]string{metadata.PreviousVersionsMax.Key: "1"})})
		}
		before := l.now()
		l.faulty.Store(true)
		w.run(l.newHost("host").newClient(0))
		commits = l.now() - before
		l.finish()
	})
	return calls, commits
}

func TestEachFaultAtEveryCall(t *testing.T) {
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) {
			calls, commits := w.meet(t, faults.Fault{}, 0)
			if w.name == "group commit" && commits >= 3 {
				t.Errorf("three appends made %d commits, so none was shared", commits)
			}
			for i, call := range calls {
				for _, fault := range call.Faults() {
					if !t.Run(fmt.Sprintf("%d %s", i+1, fault.Name), func(t *testing.T) {
						if met, _ := w.meet(t, fault, i+1); len(met) <= i {
							t.Errorf("the workload ended before call %d, %v", i+1, call)
						}
					}) {
						return
					}
				}
			}
		})
	}
}
