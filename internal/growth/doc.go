// Package growth measures how lakectl's commands grow with a table's partitions, with
// its snapshots, and with a catalog's tables. It has only benchmarks:
//
//	go test ./internal/growth -bench . -benchtime 1x -size 10000
//
// Each runs one command as a process of its own, on the same warehouse, and reports its
// CPU time and its peak memory. Compare two sizes: ten times the size should cost no
// more than about ten times as much. The benchmarks need Linux.
package growth
