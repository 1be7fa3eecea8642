package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakekit/lakekit/internal/faults"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

var (
	firstSeed = flag.Uint64("sim.seed", 1, "the first seed of the simulation; 0 draws one")
	runs      = flag.Uint64("sim.runs", 25, "how many seeds to run")
	steps     = flag.Int("sim.steps", 12, "how many operations each client does")
)

// mix is what a client chooses its next step from.
var mix = []func(c *client){
	appendRows, appendRows, appendRows,
	writeBatch, writeBatch, writeBatch, writeBatch,
	transact, changeProperty, alterTable,
	deleteRows, updateRows, overwriteRows, upsertRows, upsertRows, editBranch, revertCommit,
	compactFiles, compactFiles, expireSnapshots, removeOrphans, rewriteManifests,
	scanLatest, scanPast, readChanges,
	createBranch, appendToBranch, appendToBranch, writeBatchToBranch, publishBranch, publishBranch,
	rollBack, createTag, dropBranch,
}

func TestManyClientsAgreeWithTheModel(t *testing.T) {
	first := *firstSeed
	if first == 0 {
		first = uint64(rand.Uint32())
	}
	seen, committed := map[outcome]int{}, map[string]int{}
	for seed := first; seed < first+*runs; seed++ {
		if !t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				for _, r := range simulate(t, seed).records {
					if seen[r.outcome]++; r.snapshot != 0 || r.didWork {
						committed[fmt.Sprintf("%T", r.op)]++
					}
				}
			})
		}) {
			t.Fatalf("seed %d failed. To repeat it:\n\tgo test ./internal/simulation -run %s -sim.seed %d -sim.runs 1 -sim.steps %d",
				seed, t.Name(), seed, *steps)
		}
	}
	t.Logf("seeds %d to %d: %v; changes by %v", first, first+*runs-1, seen, committed)
	if int(*runs)**steps < 300 {
		return
	}
	for _, op := range []operation{deletion{}, update{}, overwrite{}, upsert{}, revert{}, compaction{}, expiry{}, orphanRemoval{}, manifestRewrite{}} {
		if committed[fmt.Sprintf("%T", op)] == 0 {
			t.Errorf("no %T changed anything", op)
		}
	}
	for _, o := range []outcome{acknowledged, refused, crashed, resolvedDone, resolvedNot} {
		if seen[o] == 0 {
			t.Errorf("no operation was %s, so the faults are too mild", o)
		}
	}
}

// simulate draws a table, hosts, clients and a rate of faults from the seed, and
// runs them.
func simulate(t *testing.T, seed uint64) *lake {
	r := rand.New(rand.NewPCG(seed, 0))
	l := newLake(t, seed, randomFaults(r.Uint64()))

	options := tableOptions(map[string]string{metadata.PreviousVersionsMax.Key: strconv.Itoa(1 << r.IntN(6))})
	options = append(options, rowLayouts[seed%uint64(len(rowLayouts))])
	if r.IntN(3) == 0 {
		options = append(options, table.PartitionBy("bucket(2, key)"))
	}
	first := l.newHost("first").newClient(0)
	first.do(create{first.newRows(), options})

	l.faulty.Store(true)
	var wg sync.WaitGroup
	for h := range 2 + r.IntN(2) {
		host := l.newHost(fmt.Sprint("host", h))
		for number := range 1 + r.IntN(4) {
			wg.Go(host.newClient(number).wander)
		}
	}
	wg.Wait()
	l.finish()
	return l
}

// randomFaults favours swaps, which are few among the calls and decide the most.
func randomFaults(seed uint64) func(faults.Call) faults.Fault {
	rate := 0.02 * rand.New(rand.NewPCG(seed, 0)).Float64()
	return func(c faults.Call) faults.Fault {
		r := rand.New(rand.NewPCG(seed, c.Draw(seed)))
		if draw := r.Float64(); draw < rate || c.Op == "Swap" && draw < 20*rate {
			all := c.Faults()
			return all[r.IntN(len(all))]
		}
		return faults.Fault{}
	}
}

// round is how often clients meet again. A fault can hold one up for minutes, and
// it would otherwise find its rivals gone. Two rounds make a file old enough to be an orphan.
const round = 13 * time.Hour

func (c *client) wander() {
	for step := range *steps {
		if step%3 == 0 {
			time.Sleep(time.Until(time.Now().Truncate(round).Add(round)))
		}
		c.putsOff, c.patience = c.rand.IntN(2) == 0, 0
		if c.rand.IntN(10) == 0 {
			c.patience = time.Duration(c.rand.Int64N(int64(100 * time.Millisecond)))
		}
		time.Sleep(time.Duration(c.rand.Int64N(int64(20 * time.Millisecond))))
		mix[c.rand.IntN(len(mix))](c)
	}
}

func TestASeedRepeats(t *testing.T) {
	// Retries pause at random, and goroutines that wake at one instant may swap places,
	// so some seeds differ.
	const seeds = 9
	same := 0
	for seed := range uint64(seeds) {
		var runs [2]string
		for i := range runs {
			synctest.Test(t, func(t *testing.T) {
				for _, v := range simulate(t, seed).versions {
					runs[i] += fmt.Sprintln(v.at.UnixNano(), v.branches)
				}
			})
		}
		if runs[0] == runs[1] {
			same++
		}
	}
	if t.Logf("%d of %d seeds repeated exactly", same, seeds); same < seeds/3 {
		t.Error("too few seeds gave the same versions at the same times twice")
	}
}
