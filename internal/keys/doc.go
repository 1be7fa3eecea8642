// Package keys gives rows dense IDs by the values of some of their columns.
//
// An [Index] takes Arrow columns, batch after batch, and hands out 0, 1, 2 and so
// on in the order in which keys first appear. Whatever is known about a key can
// then live in plain slices, and the work on it in typed loops.
//
// Each column numbers its own values, and pairs of numbers are numbered in turn
// until a row has a single one. So every table is keyed by one int64, and no row
// is ever encoded or allocated for. [Ints] is that table.
//
// Once sealed, an [Index] takes no more keys, and many goroutines can search it.
//
// A [Sieve] only tells which rows may have a key, but does so in bounded memory.
package keys
