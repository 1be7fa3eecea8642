// Command mutants shows that the tests of durability and of exactly-once writes can
// fail. It takes out one safeguard at a time and expects a test to notice. The
// source is not touched: go test builds from an overlay.
//
// Run it in the module's root. Arguments choose safeguards by part of their names.
package main
