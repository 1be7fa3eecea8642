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
//
// The files that are no command's are these:
//
//   - root.go lists the commands, and settings.go and tables.go find what they work on.
//   - flags*.go hold the kinds of flag, and write.go, load.go and input.go the sets of
//     flags that several commands offer.
//   - print*.go write results, each as a sentence or a table for people, or else as a
//     struct whose tags name its fields in JSON and CSV.
//   - exit.go turns an error into a status, and hints.go into the way out.
//
// A command is tested by a script in testdata/script, which runs it as a user would.
package main
