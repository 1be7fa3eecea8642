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
//
// # Reading
//
// A [Scan] says which rows and columns are wanted. [Scan.Open] binds them to one
// file and skips what statistics, bloom filters and page indexes rule out;
// [OpenAsIs] takes a file in its own schema instead. [File.Parts] cuts the rest
// into runs of rows, which can be read side by side even within a row group: a
// page table, from the offset index or from the pages' headers, finds any row,
// and a page that two parts share is decoded once.
//
// A field that a file lacks is, in order, its identity partition's value, the
// column that the name mapping gives it, its initial default, or null.
//
// A [Part] first leaves out the rows that its [Input] excludes by position. It
// decodes the filter's columns for the rest. Of the others it decodes only the
// pages that hold a passing row, and copies only those rows. Values go from a
// page straight into pooled Arrow buffers, which a batch gives back on release.
//
// A page is decoded whole. One of 128 MiB or more of strings, as PyIceberg writes for
// long documents, is decompressed into a temporary file instead of memory.
//
// A remote file costs a round trip for each read. Its footer and page indexes come
// in one, and a [ReadAhead] fetches the pages that the parts will need, in merged
// ranges, side by side. Columns that the filter does not test wait until a row passes.
//
// A [Survey] checks a foreign file against a table, and works out its [Summary].
//
// A file is not trusted. Every size and count is checked before it sizes a
// buffer, checksums are verified where present, and damage is an error that
// matches [ErrDamaged]. The limits are 64 MiB for a footer, 1 GiB and 64 Mi values
// for a page, and 1 GiB for a row. A value that the table's type cannot hold
// exactly is an error too.
package datafile
