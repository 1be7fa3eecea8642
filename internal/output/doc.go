// Package output writes rows in the formats that lakectl offers.
//
// [Rows] streams Arrow batches, and turns them into text on every core. [Records]
// and [Record] take Go structs down the same path, so a listing and a scan spell
// a value alike.
//
// Every format but [Table] is data: it is faithful, and package ingest reads it
// back. A table is for people, so whatever could steer a terminal is escaped, as
// [Printable] does for messages. Data is escaped only if it goes straight to a
// terminal, or if [Printer.EscapeFormulas] asks for it.
package output
