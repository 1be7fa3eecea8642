// Package avro reads and writes Avro container files at the level of bytes.
//
// It knows nothing of Go structs. [Open] splits a file into its header and
// blocks, a [Cursor] walks the values of a block under the file's own [Type],
// and a [Builder] frames values that the caller has encoded with the Append
// functions. This lets a caller skip what it does not need and decode the rest
// straight into columns, which a general Avro library cannot do.
//
// Files are untrusted: every count and length is checked against the bytes that
// remain, and the Max constants bound the work that one file can cause.
package avro
