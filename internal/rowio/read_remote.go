package rowio

import (
	"slices"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// A readPlan shares out the memory of a scan. Local files need all of it for
// their batches. Remote ones are opened many at a time, and their pages fetched ahead.
type readPlan struct {
	batches, ahead int64
	openFiles      int
}

func planReading(tasks []snapshot.Task, budget int64) readPlan {
	// An open file has its tail and its decoded footer, which grow with it only so far.
	const mostPerFile = 2 << 20
	var perFile int64
	for i := range tasks {
		if storage.IsRemote(tasks[i].Path) {
			perFile = max(perFile, 4*min(tasks[i].Size, mostPerFile/4), 1)
		}
	}
	if perFile == 0 {
		return readPlan{batches: budget, openFiles: parallel.Width()}
	}
	return readPlan{
		batches: budget / 4, ahead: budget / 2,
		openFiles: max(int(min(budget/4/perFile, storage.RemoteRequests)), parallel.Width()),
	}
}

// hasLargeDeletes reports whether reading a task's deletes takes memory to speak of.
func hasLargeDeletes(t snapshot.Task) bool {
	const small = 64 << 10
	return slices.ContainsFunc(t.Deletes, func(d *snapshot.Delete) bool {
		return d.Content == manifest.EqualityDeletes || !d.IsVector() && d.Size > small
	})
}
