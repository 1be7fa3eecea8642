// Package datafile converts between Arrow batches and Iceberg's Parquet files.
// It works a page at a time, on parquet-go's format, encoding and compress
// packages, and binds columns by field ID.
//
// # Writing
//
// An [Encoder] holds what a table's schema and properties say about its files.
// [Encoder.Scatter] copies rows of a batch into a [Buffer], as Parquet's levels
// and values. A [Writer] takes buffers, and its Close returns the [Summary]
// that a manifest needs.
//
// Files hold only what every engine reads: v1 pages, with plain values or a
// dictionary. Each column chunk chooses between the two from its first values,
// and goes on with plain ones if its dictionary outgrows the limit. Pages start
// at the same rows in every column, with further cuts where a column is wide,
// so a reader that has found a row decodes one page of each.
//
// Compression is most of the work, so zstd at its default level has short cuts
// for tiny pages and for values of one length: see stride.
//
// Statistics never let a reader skip a row that it should find. A chunk with
// NaN has no bounds or column index in Parquet; in the manifest it has the
// bounds of its numbers and a NaN count. UUID bounds are left out where Iceberg
// Java's signed order would reverse them.
//
// Working memory comes from pools: see reserve. Its slices have spare room at
// the end, which the loops over strings read and write.
package datafile
