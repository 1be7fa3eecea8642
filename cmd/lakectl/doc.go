// Lakectl creates, loads and reads Apache Iceberg tables.
//
//	lakectl append air.flights flights.parquet --create --partition 'day(date)'
//	lakectl scan air.flights --where "origin = 'SFO'" --limit 10
//	lakectl time-travel air.flights --at '2h ago' --count
//
// Run "lakectl help" for the commands, or see docs/commands.md.
//
// Each command has a file, in which it turns flags into calls of the library and
// results into text. What they share is on [app]: the settings, the catalog, which
// is opened when first needed, and the output. Results go to standard output, and
// all else to standard error.
package main
