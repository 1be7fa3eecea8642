// Package peer installs other Iceberg engines and talks to them as child processes. The interop tests and the
// benchmarks share it.
//
// [Python], [Spark], [NewestSpark] and [Flink] return a command that runs a script in a pinned environment, installed
// below the user's cache folder on first use. [Trino] is a server. [Start] runs any command that speaks the
// line protocol:
//
//	{"op": "read", "args": {"table": "air.flights"}}     one line on standard input
//	{"result": ..., "error": ""}                         one line on standard output
//
// A Go program answers with [Serve], and a Python script with peerlib.serve. Both end when their input does.
package peer
