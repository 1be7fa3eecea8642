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
// [Table.Upsert], [Table.Update], [Table.Delete] and [Table.Overwrite] change rows that
// are there, and are serializable: what another writer changes meanwhile is worked out again.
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
// [Table.Changes] gives the rows that were deleted and inserted between two points, and
// [Table.History] says what each commit did. [Table.Revert] undoes one commit, and
// [Table.Rollback] all since a [Point]. Rows that are written [OnBranch] stay out of
// readers' sight until [Table.Publish].
//
// Arrow batches follow Arrow's convention: one that is yielded, by a scan or by a
// source, is valid until the next is asked for. Retain it to keep it.
//
// # Building on the package
//
// [Table.Rewrite], [Table.ClusterManifests], [Table.Expire], [Table.Expunge] and
// [Table.TrimMetadataLog] are the commits that package maintenance makes. They choose no
// files and delete none, so most programs want that package instead.
//
// Inside, every write is a [Tx]. Each of its changes writes its data files once, and leaves
// an operation that can be stated against any version of the table. The handle's commit
// loop (commit.go) states the operations in an attempt (attempt.go), and makes another
// whenever a rival commits first.
package table
