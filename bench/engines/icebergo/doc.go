// Command icebergo runs the benchmark's operations with iceberg-go. It links none of lakekit's engine, so its
// start-up time is iceberg-go's own.
package main
