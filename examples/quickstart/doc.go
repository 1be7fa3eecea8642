// Quickstart creates a table, appends twice, filters it and travels back in time.
//
// It works in a temporary folder. Given a folder, it leaves the table there for
// lakectl and other engines to read.
package main
