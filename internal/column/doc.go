// Package column holds the few operations on Arrow arrays that lakekit needs
// everywhere: picking rows, and moving between cells and Iceberg's single-value
// binary form.
//
// It takes only the canonical types that package schema maps to. What it returns
// lives in Go's heap, so releasing it is optional. Arrow's own compute package
// would do much of this, but registers its kernels in every process at start.
//
// Readers and writers share one pool of memory: [Block] takes from it, and [Recycle]
// or the release of a pooled array gives back. A block may hold old bytes.
package column
