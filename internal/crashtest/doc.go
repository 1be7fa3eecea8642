// Package crashtest holds only tests, in which real processes write to one table
// while they are killed, their connections are cut, their database crashes and
// their REST server is killed.
//
// The test binary is also the service that writes through the library, and lakectl
// is built beside it. A journal keeps what each writer was told, and the table is
// checked against that at the end. No test runs for a set time: each goes on until
// enough faults are known to have landed in the middle of a write.
package crashtest
