// Package rowio moves rows between Arrow batches and a table's data files.
//
// # Writing
//
// A [Writer] splits batches by partition and copies the rows into a buffer for
// each. Jobs in the background encode full buffers, in order within a partition
// and side by side across them, and start a new file at the table's target size.
//
// Input may come in any order and reach any number of partitions. It still gives
// one file for each, within the memory budget and with few files open:
//
//   - When the buffers outgrow their share, the large ones are encoded early.
//     Those too small to make good pages are saved to a temporary file, and read
//     back when their partition is next encoded.
//   - When the encoded pages outgrow theirs, the largest row groups are ended.
//     Beyond a few open files, these too wait in the temporary file.
//
// So the input's size shows only in that file, which is in [os.TempDir].
//
// # Sorting
//
// A [Sorter] orders any batches by a key of bytes. Jobs sort them a run at a time,
// and keep each run in memory while there is room, or else in a temporary file.
// A merge then yields the rows. For a table with a sort order, the Writer puts
// its rows through one, by partition and then by that order.
//
// # Adopting
//
// An [Adopter] describes Parquet files that others wrote as data files of a
// table, or says why they cannot be.
//
// # Reading
//
// [Read] turns a scan's tasks into batches, and [ReadParquet] a file that belongs
// to no table. Both work a little ahead of their consumer on every core: first
// opening files, then decoding their parts. Batches still come in order, and
// their size follows from the memory budget.
//
// A batch's memory is reused when the consumer asks for the next one. Retain the
// batch, or one of its arrays, to keep it.
//
// # Deletes
//
// Before a data file is opened, its deletes become one set of [Positions], and
// those rows are never copied. [Locate] is Read with each row's position,
// [Deleted] gives the set, and [WriteDeletes] adds to it.
//
// Equality deletes take a pass over the data file's key columns, against one index
// of all the delete files of a partition. A delete file that several tasks share is
// read once, and held until the last of them. Keys too many for the budget are
// indexed a share at a time instead, with a pass for each share.
//
// # Differences
//
// [RowsOf] turns the files in which two snapshots differ into the rows that went and
// came, by position. [Net] takes out those that are on both sides, by value.
package rowio
