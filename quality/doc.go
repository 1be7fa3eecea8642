// Package quality tells whether a table's rows are what they should be.
//
// Checks are stored with a table by [table.AddCheck]. Package table enforces the row
// rules among them on each write to main. [Check] runs them all over a snapshot, so it
// also finds what other engines wrote, and what no single row shows: a doubled key, a
// dangling reference, a short load, stale data.
//
//	report, err := quality.Check(ctx, orders, table.Where("day = ?", today))
//	if err == nil {
//		err = report.Err()
//	}
//
// [Publish] gives main a branch's changes only if the result passes, so readers never
// see rows that failed. [Profile] describes each column's values.
package quality
