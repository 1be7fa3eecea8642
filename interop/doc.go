// Package interop tests that lakekit shares its tables with other engines: PyIceberg, Spark, Iceberg Java, DuckDB
// and iceberg-go. It holds only tests.
//
//	cd interop && go test ./...
//
// The first run installs the engines (see package peer), for which it needs python3, a JDK and Maven. One Python
// process and two Spark processes, with an older Iceberg runtime and the newest, then serve the whole suite; the
// scripts in engines/ are their halves of the tests.
//
// Trino, Flink and a Spark cluster are slower, so their tests have the build tag "engines". .ci/engines runs them.
//
// A test makes a dataset, has one engine write it and another read it, and compares what comes back with the
// dataset itself, so two engines cannot pass by making the same mistake.
package interop
