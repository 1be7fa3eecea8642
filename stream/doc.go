// Package stream writes the rows of a long-lived service to a table, in a few
// large commits instead of many small ones.
//
// A [Writer] takes rows from any number of goroutines. Adding checks and copies
// them, and returns a [Receipt] at once. Wait on that before telling anyone that
// the rows are safe.
//
//	w, err := stream.Open[Order](ctx, orders)
//	receipt, err := w.Add(ctx, order)
//	err = receipt.Wait(ctx)
//	err = w.Close(ctx) // commits what is left
//
// Rows are committed in the order of the calls, and those of one call together. So
// a consumer can keep adding, and wait only for its latest receipt.
//
// A commit that fails is tried again for as long as the writer is open, and one
// whose outcome is unknown is settled first, so no row is committed twice.
// Meanwhile the buffer fills, and then adding blocks. The writer stops only for
// what waiting cannot cure: the table was dropped, its schema no longer takes the
// rows, or another replica took over.
//
// In the background the writer keeps its table tidy, unless it is opened
// [WithoutTidying]: it merges small files, and expires the snapshots that are older
// than five days or than the newest 5,000. The last hour always stays, and so does
// what the table's own retention, its refs and its consumers ask for.
//
// Rows that are not yet committed die with the process. To have each exactly once,
// give the writer a [Name], add rows with [Writer.AddUpTo], and on start read the
// source again from [Writer.Checkpoint].
package stream
