// Package sift finds all the bad rows of a batch, with a test that names only one.
//
// Conversions stop at the first value that they refuse, which keeps good input fast. A load
// that sets bad rows aside calls [Rows], which repeats the test on the slices around each
// refused row.
package sift
