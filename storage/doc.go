// Package storage turns a location into bytes.
//
// A location is an opaque string, such as "file:///lake/t/data/1.parquet". It
// is never percent-decoded, and it is kept as it was spelled. [Join] builds one,
// and [Absolute] gives the spelling that lakekit writes for a local path.
//
// A [Store] reads and writes files. Iceberg's files never change, so a Store
// creates but does not overwrite, and a file is durable once its [Writer.Commit]
// returns. [New] gives a Store that picks a back end by the location's scheme.
// Local disk is built in, and others [Register] themselves.
//
// Since files never change, what is decoded from them never goes stale: one
// size-bounded [Cache], keyed by location, holds it all. [Files] pairs a Store
// with its Cache for the packages that read.
//
// A [Batch] holds the files of one commit. It makes them durable side by side,
// and removes them if the commit is refused.
//
// Errors for a missing file match [io/fs.ErrNotExist], and those for one that is
// already there match [io/fs.ErrExist].
package storage
