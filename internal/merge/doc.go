// Package merge works out what an upsert does to rows. It writes no files, and
// knows nothing of commits.
//
// An [Input] holds the caller's rows sorted by key, on disk if they are many, so
// that a commit which loses a race can use them again. It also gives a filter and a
// sieve, with which the stored rows that may have one of its keys are found.
//
// A [Join] sorts those rows too, and walks both sides together. The work therefore
// grows with the input and its matches, and the memory with neither.
//
// An input row need not give every column, so values are chosen slot by slot. A
// slot is a column, or a field of a struct. It takes the value of the last change
// that gave one, or else the stored one, or else its default.
package merge
