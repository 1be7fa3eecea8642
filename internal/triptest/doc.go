// Package triptest holds the tests that pin what operations cost on an object
// store: how many requests they make, and how many of those wait for another.
package triptest
