// Package sqlite is the catalog in an SQLite file. It needs no server and no cgo,
// and any number of processes on one machine can share it, PyIceberg and Spark
// among them.
//
// Importing the package makes [catalog.Open] serve its URIs, which are spelled as
// PyIceberg spells them: "sqlite:///relative/catalog.db" and
// "sqlite:////absolute/catalog.db". Without a [catalog.Warehouse], new tables go
// in the file's folder.
package sqlite
