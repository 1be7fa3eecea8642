// Package catalogtest holds the tests that every [catalog.Catalog] must pass, and
// a way to put faults between a catalog and its back end.
package catalogtest
