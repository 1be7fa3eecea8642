// Package frozen keeps warehouses that earlier versions of lakekit wrote, and tests that
// this version reads them whole and goes on writing to them.
//
// Each archive in testdata is a warehouse with its SQLite catalog, in one format version.
// Beside Iceberg's own state it holds lakekit's: writers' records, a consumer, checks, and
// a ledger of files and load IDs. Its locations start with frozen://lake, which the test
// maps to an unpacked copy.
//
// An archive is never changed or removed: if the test fails on one, users' tables would
// too. A release that stores something new adds archives of its own:
//
//	go test ./internal/frozen -run Freeze -name 0.2.0
package frozen
