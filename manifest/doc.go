// Package manifest reads and writes Iceberg's manifests and manifest lists. It
// reads format versions 1 to 3, writes versions 2 and 3, and does no I/O.
//
// A snapshot names one manifest list. [ReadList] turns that into a [File] for
// each manifest, and [Open] starts reading a manifest in one of two forms:
//
//   - [Reader.Columns] is for planning. It decodes, on every core, only what a
//     scan needs of the live files, into flat columns with no object per file.
//   - [Reader.Entries] is for rewriting. It yields every field of every [Entry].
//
// Both follow the file's own Avro schema by field ID, fill in inherited sequence
// numbers, snapshot IDs and first row IDs, and give partition values in the table's
// current types.
//
// A [Layout] holds the header that the manifests of one schema and partition spec
// share. Its [Writer] encodes entries and returns the File to pass to [WriteList].
//
// A damaged file gives an error that names it, never a short result: a manifest
// must hold as many files as its list says. A file may take [MaxFileBytes] as
// stored and 1 GiB inflated, in blocks of up to 128 MiB. A manifest may hold four
// million entries and a list one million. An Avro schema may take 1 MiB, nest 32
// deep and hold 10,000 types.
package manifest
