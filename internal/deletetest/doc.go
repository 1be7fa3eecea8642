// Package deletetest writes the delete files that other engines write and lakekit
// only reads, for tests and benchmarks.
package deletetest
