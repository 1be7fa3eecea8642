// Command lakekit runs the benchmark's operations with lakekit, on its default settings.
package main
