package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// heapGoal leaves room in the budget of 512 MiB for what is not heap.
	heapGoal = 400 << 20
	// smallHeap is not worth collecting: most commands end before they fill it.
	smallHeap = 96 << 20
	// startHeap is about what is in use when main begins, with the globals and stacks.
	startHeap = 8 << 20
	// The heap may grow by this much of what is in use, in percent, between collections.
	usualGrowth, leastGrowth = 100, 20
)

// paceCollector collects later while the heap is small, and sooner as it nears the memory
// budget, which Go would let it pass by doubling. A memory limit would do that too, but
// would leave a command that needs more than the limit collecting without pause.
func paceCollector() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(growthFor(0))
		afterNextCollection(growthFor(0))
	}
}

func afterNextCollection(growth int) {
	runtime.AddCleanup(new(*byte), func(was int) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		growth := growthFor(live[0].Value.Uint64())
		if growth != was {
			debug.SetGCPercent(growth)
		}
		afterNextCollection(growth)
	}, growth)
}

func growthFor(liveBytes uint64) int {
	toReach := func(goal uint64) int { return int(100*goal/max(liveBytes, startHeap)) - 100 }
	return max(toReach(smallHeap), min(toReach(heapGoal), usualGrowth), leastGrowth)
}
