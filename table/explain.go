package table

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/snapshot"
)

// An Explanation says how much each step of pruning spared a scan.
type Explanation struct {
	snapshot.Pruning
	ReadStats
}

// ReadStats counts what a scan read and skipped inside data files.
type ReadStats = rowio.ReadStats

// Explain runs the scan, dropping its rows, and reports what it read and skipped.
func (s *Scan) Explain(ctx context.Context) (Explanation, error) {
	return s.ExplainRows(ctx, func(arrow.RecordBatch) error { return nil })
}

// ExplainRows is [Scan.Explain] for a caller who wants the rows too. A batch is valid
// until consume returns, and an error from consume ends the scan.
func (s *Scan) ExplainRows(ctx context.Context, consume func(arrow.RecordBatch) error) (Explanation, error) {
	files, stats, err := s.run(ctx, nil, consume)
	if err != nil {
		return Explanation{ReadStats: stats}, err
	}
	if !files.Ended { // a limit spared the scan some manifests
		for _, err = range files.Parts(ctx) {
			if err != nil {
				break
			}
		}
	}
	return Explanation{files.Pruning, stats}, s.table.named(err)
}

// A PruningStep counts what reached one step of a scan, and what became of it.
// Its tags are the names that lakectl prints.
type PruningStep struct {
	Name    string `iceberg:"step"`
	Total   int64  `iceberg:"total"`
	Skipped int64  `iceberg:"skipped"`
	Left    int64  `iceberg:"left"`
}

func pruningStep(name string, total, skipped int64) PruningStep {
	return PruningStep{name, total, skipped, total - skipped}
}

// PlanSteps returns the steps that chose the files, which a [Limit] does not affect.
func (e Explanation) PlanSteps() []PruningStep {
	byManifest := pruningStep("files, by manifest", int64(e.Files), int64(e.FilesSkippedByManifest))
	byPartition := pruningStep("files, by partition", byManifest.Left, int64(e.FilesSkippedByPartition))
	return []PruningStep{
		pruningStep("manifests", int64(e.Manifests), int64(e.ManifestsSkipped)), byManifest, byPartition,
		pruningStep("files, by column bounds", byPartition.Left, int64(e.FilesSkippedByMetrics)),
	}
}

// Steps returns [Explanation.PlanSteps], and then the steps inside the files that were read.
func (e Explanation) Steps() []PruningStep {
	steps := append(e.PlanSteps(), pruningStep("row groups", e.RowGroups, e.RowGroupsSkipped), pruningStep("pages", e.Pages, e.PagesSkipped))
	live := e.RowsRead
	if e.DeleteFiles > 0 {
		steps = append(steps, pruningStep("rows, by "+wording.Count(int64(e.DeleteFiles), "delete file"), e.RowsRead, e.RowsDeleted))
		live -= e.RowsDeleted
	}
	return append(steps, pruningStep("rows", live, live-e.RowsMatched))
}
