// Package ingest reads Parquet, CSV, TSV and JSON files, gzipped or not, as rows
// for a table.
//
//	files := ingest.New([]string{"monday.csv", "tuesday.csv.gz"}, ingest.Options{})
//	defer files.Close()
//
//	commit, err := orders.Append(ctx, files.Rows)
//
// [Input.Rows] matches the files' columns to the table's by name. A value must fit
// its column exactly; one that does not ends the load with an [*Error] that gives
// its place. For a table that does not exist yet, [Input.Schema] reads every row
// and picks the narrowest types that lose nothing. [Input.Digest] identifies the
// content, for a load that must happen exactly once.
//
// CSV may be as people save it: the delimiter, the header below a title, and each
// column's spelling of numbers and dates are found. A column that can be read in
// two ways is [ErrAmbiguous], a line that may be the header [ErrHeader], and a last
// row that may hold totals [ErrTotalsRow].
//
// [Input.Load] adds what a pipeline needs around that: a load ID, a new or evolved
// table, and a quarantine for bad rows. A [Folder] loads each of its files once.
//
// The same Rows feed an upsert, where a column that a file or a JSON object lacks
// is absent rather than null, and where the format may be [Debezium].
//
// Text is cut into chunks of whole records, which are parsed on every core, so
// memory does not grow with the input. [MaxRecordBytes], [MaxColumns] and
// [schema.MaxDepth] bound what one record may hold, and [MaxExpansion] what gzip
// may give.
package ingest
