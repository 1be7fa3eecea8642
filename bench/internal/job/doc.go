// Package job is what the benchmark and its engines agree on: the arguments of an operation, how it is timed, and
// how its rows are compared. engines/pyiceberg_engine.py mirrors it.
package job
