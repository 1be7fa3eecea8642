package crashtest

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lakekit/lakekit/table"
)

const (
	tableName    = "crash.rows"
	rowsPerBatch = 3
	// plainPrefix marks the batches that are appended without a writer record.
	plainPrefix = "plain-"
)

// A batch is one replica's try at a writer's batch.
type batch struct {
	Writer  string
	Number  int64
	Replica string
}

type row struct {
	Writer  string `iceberg:"writer"`
	Batch   int64  `iceberg:"batch"`
	Replica string `iceberg:"replica"`
	Line    int64  `iceberg:"line"`
}

func (b batch) rows() (rows []row) {
	for line := range int64(rowsPerBatch) {
		rows = append(rows, row{b.Writer, b.Number, b.Replica, line})
	}
	return rows
}

// An outcome is the last that a writer knew of its batch.
type outcome string

const (
	begun   outcome = "begun"
	done    outcome = "done"
	refused outcome = "refused"
)

// A journal holds what the writers were told, and counts what befell them.
type journal struct {
	mu       sync.Mutex
	outcomes map[batch]outcome
	counts   map[string]int
}

func (j *journal) record(b batch, o outcome) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.outcomes[b] = o
}

func (j *journal) add(event string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.counts[event]++
}

func (j *journal) tally() map[string]int {
	j.mu.Lock()
	defer j.mu.Unlock()
	return maps.Clone(j.counts)
}

// check reads every row, once the writers have ended. It returns how many batches
// were committed by a writer that never learned of it.
func (j *journal) check(t *testing.T, written *table.Table, namedWriters int) (unacknowledged int) {
	lines := map[batch][]int64{}
	for r, err := range table.Read[row](t.Context(), written.Scan()) {
		check(t, err)
		b := batch{r.Writer, r.Batch, r.Replica}
		lines[b] = append(lines[b], r.Line)
	}
	for b, o := range j.outcomes {
		if o == done && lines[b] == nil {
			t.Errorf("%v was acknowledged, and is lost", b)
		}
	}
	numbers := map[string][]int64{}
	for b, found := range lines {
		if slices.Sort(found); len(found) != rowsPerBatch || len(slices.Compact(slices.Clone(found))) != rowsPerBatch {
			t.Errorf("%v has the lines %v", b, found)
		}
		switch j.outcomes[b] {
		case done:
		case begun:
			unacknowledged++
		default:
			t.Errorf("%v is in the table, but its writer knows it as %q", b, j.outcomes[b])
		}
		if !strings.HasPrefix(b.Writer, plainPrefix) {
			numbers[b.Writer] = append(numbers[b.Writer], b.Number)
		}
	}
	records, err := written.Writers(t.Context())
	check(t, err)
	if len(records) != namedWriters || len(numbers) != namedWriters {
		t.Errorf("%d writers have records and %d have rows, want %d", len(records), len(numbers), namedWriters)
	}
	for _, last := range records {
		var want []int64
		for n := range last.Batch {
			want = append(want, n+1)
		}
		if got := slices.Sorted(slices.Values(numbers[last.Writer])); !slices.Equal(got, want) {
			t.Errorf("%s is at batch %d, and the table has its batches %v", last.Writer, last.Batch, got)
		}
	}
	return unacknowledged
}
