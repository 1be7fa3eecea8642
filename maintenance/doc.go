// Package maintenance keeps tables healthy: it compacts files, expires snapshots,
// removes orphans, and verifies what is left.
//
// Each operation comes in two steps. A Plan function looks, and changes nothing. The
// plan that it returns says what would be done, and its Run does that. Both are safe
// beside writers and readers, and a run that was killed can be planned and run again.
//
// A file is deleted only if the table's current metadata does not reach it, it lies
// in the table's own folders, add-files did not adopt it, and gc.enabled is not false.
// If the walk that tells what is reached meets any error, nothing is deleted.
package maintenance
