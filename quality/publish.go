package quality

import (
	"context"
	"slices"

	"github.com/lakekit/lakekit/table"
)

// A Publication reports what [Publish] did.
type Publication struct {
	table.Publication
	// Report is that of the state that was committed. It is empty if there was nothing to publish.
	Report Report
}

// Publish is [table.Table.Publish] for a table that may have checks. It runs them over
// exactly what main would hold: the branch, or after a replay its changes together with
// main's. If another writer commits first, it runs them again. If any fails, nothing
// changes and the error is a [*FailedError].
func Publish(ctx context.Context, t *table.Table, branch string, opts ...table.WriteOption) (p Publication, err error) {
	var report Report
	p.Publication, err = t.Publish(ctx, branch, append(slices.Clip(opts), table.Audit(func(ctx context.Context, main *table.Scan) (err error) {
		if report, err = check(ctx, t, main); err != nil {
			return err
		}
		return report.Err()
	}))...)
	if len(p.Commits) > 0 {
		p.Report = report
	}
	return p, err
}
