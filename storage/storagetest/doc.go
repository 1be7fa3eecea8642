// Package storagetest has a [storage.Store] in memory, and the tests that every Store must pass.
//
// A new back end calls [Conformance] on an empty folder. A test of code that only needs some
// storage takes [NewFiles], which touches no disk.
package storagetest
