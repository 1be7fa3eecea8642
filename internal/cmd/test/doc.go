// Command test runs go test, on every package unless it is given arguments. Unlike
// go test, it names the tests that were skipped and why, and ends with the totals.
package main
