// Package schema describes a table's columns, and maps them to Go structs,
// Arrow and text.
//
// A [Schema] is a list of fields. Every field, at any depth, has an ID that is
// never reused, and data files are bound to columns by that ID alone, so a
// column can be renamed without touching a file. The types are those of
// iceberg-go's root package, under shorter names.
//
// A schema comes from a struct ([Of]), from text ([Parse]) or from Arrow
// ([FromArrow]):
//
//	s, err := schema.Parse("id long not null, at timestamptz, tags list<string>")
//
// An [Editor] makes the next schema of a table, and [Diff] compares two.
//
// Rows move through lakekit as Arrow batches in one canonical form, given by
// [ToArrow]. [Conform] brings any other batch into it, or names the value that does
// not fit. An [Encoder] makes such batches from structs, and a [Decoder] the reverse.
//
// A single scalar, such as a bound, a partition value or a filter's literal, is a [Value].
package schema
