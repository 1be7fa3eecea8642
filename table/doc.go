// Package table reads and writes Iceberg tables.
//
// A [Table] is a handle, from [Create] or [Open]. It is safe for concurrent use
// and can live as long as a service: each new scan or write sees the latest
// commit, whoever made it.
//
//	orders, err := table.Create(ctx, cat, "sales.orders", schema.MustOf[Order](),
//		table.PartitionBy("day(ordered_at)"), table.IfNotExists())
//
// A [Source] gives the rows of a write: [Rows] for a slice of structs, [Seq] for
// an iterator, [Arrow] for record batches. A write is atomic. When it returns a
// [Commit], its rows survive power loss; when it returns an error, nothing has
// changed, unless the error is [catalog.ErrUnknown], which [Table.Resolve] settles.
//
//	commit, err := orders.Append(ctx, table.Rows(batch))
//
// Appends that wait on one handle share a commit, and one that loses to another
// process is tried again. With [Batch], a write that is sent twice happens once.
// [Table.Alter] changes columns, partitioning and properties, and [Table.Transact]
// makes several changes in one commit.
//
// A [Scan] reads one snapshot, the latest or an earlier one, as structs or as
// Arrow. It skips the manifests, files and pages that its filter rules out.
//
//	scan := orders.Scan(table.Where("city = ?", city), table.AsOf(yesterday))
//	for order, err := range table.Read[Order](ctx, scan) { … }
//
// [Table.Changes] gives the rows that were deleted and inserted between two points.
//
// Arrow batches follow Arrow's convention: one that is yielded, by a scan or by a
// source, is valid until the next is asked for. Retain it to keep it.
package table
