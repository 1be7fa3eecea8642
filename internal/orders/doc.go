// Package orders generates the rows on which lakekit's speed is measured: a
// month of shop orders, the same for a given seed.
package orders
