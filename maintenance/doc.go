// Package maintenance keeps tables healthy: it compacts files, expires snapshots,
// removes orphans, and verifies what is left.
//
// [Maintain] does the routine upkeep of a table or a whole catalog, and is all that most
// programs need. [Health] says what would help, and [Verify] whether every file is there
// and agrees with the metadata. Those two change nothing.
//
// Each single operation comes in two steps. A Plan function looks, and changes nothing.
// The plan says what would be done, and its Run does that:
//
//	plan, err := maintenance.PlanCompaction(ctx, orders, maintenance.CompactOptions{})
//	report, err := plan.Run(ctx)
//
// The operations are:
//
//   - [PlanCompaction] merges small files and applies deletes.
//   - [PlanManifests] lists the files in few manifests, by partition.
//   - [PlanExpiry] forgets old snapshots, and deletes the files that only they need.
//   - [PlanOrphans] deletes what failed writes left.
//   - [PlanErasure] removes rows from history and from storage, for good.
//   - [PlanPurge] drops a table with its files.
//
// The first four are safe beside writers and readers. Any run that was killed can be
// planned and run again. If a catalog is lost, [FindMetadata] finds what to register.
//
// A file is deleted only if the table's current metadata does not reach it, it lies
// in the table's own folders, add-files did not adopt it, and gc.enabled is not false.
// If the walk that tells what is reached meets any error, nothing is deleted.
package maintenance
