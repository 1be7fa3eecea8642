package rowio

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"
)

// wordBytes is how much of a key a word holds. Its last byte is the length of
// the rest of the key, or one more than wordBytes if that goes on.
const wordBytes = 7

// wordOf returns a number that orders keys as far as their first bytes do.
func wordOf(key []byte) uint64 {
	if len(key) > wordBytes {
		return binary.BigEndian.Uint64(key)&^0xFF | (wordBytes + 1)
	}
	word := uint64(len(key))
	for i, b := range key {
		word |= uint64(b) << (56 - 8*i)
	}
	return word
}

func goesOn(word uint64) bool { return byte(word) > wordBytes }

type sortEntry struct {
	word uint64
	row  int32
}

// orderOf returns the rows in the order of their keys, or nil if they are in it.
func orderOf(keys *array.Binary) []int32 {
	n, sorted := keys.Len(), 1
	for sorted < n && bytes.Compare(keys.Value(sorted-1), keys.Value(sorted)) <= 0 {
		sorted++
	}
	if sorted >= n {
		return nil
	}
	entries, order := make([]sortEntry, n), make([]int32, n)
	for i := range entries {
		entries[i].row = int32(i)
	}
	sortEntries(keys, entries, make([]sortEntry, n), 0)
	for i, e := range entries {
		order[i] = e.row
	}
	return order
}

// sortEntries stably sorts rows whose keys are the same up to depth: by their
// next word, and then those that tie by the word after.
func sortEntries(keys *array.Binary, entries, spare []sortEntry, depth int) {
	const fewEntries, deep = 24, 64 * wordBytes
	if len(entries) <= fewEntries || depth >= deep {
		slices.SortStableFunc(entries, func(a, b sortEntry) int {
			return bytes.Compare(keys.Value(int(a.row))[depth:], keys.Value(int(b.row))[depth:])
		})
		return
	}
	var differing uint64
	for i := range entries {
		entries[i].word = wordOf(keys.Value(int(entries[i].row))[depth:])
		differing |= entries[i].word ^ entries[0].word
	}
	sortByWord(entries, spare[:len(entries)], differing)
	for from, to := 0, 0; from < len(entries); from = to {
		word := entries[from].word
		for to < len(entries) && entries[to].word == word {
			to++
		}
		if to-from > 1 && goesOn(word) {
			sortEntries(keys, entries[from:to], spare, depth+wordBytes)
		}
	}
}

// sortByWord is a radix sort that skips the bytes in which no two words differ.
func sortByWord(entries, spare []sortEntry, differing uint64) {
	from, to := entries, spare
	for shift := uint(0); shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var next [256]int32
		for _, e := range from {
			next[byte(e.word>>shift)]++
		}
		var start int32
		for digit, count := range next[:] {
			next[digit], start = start, start+count
		}
		for _, e := range from {
			digit := byte(e.word >> shift)
			to[next[digit]] = e
			next[digit]++
		}
		from, to = to, from
	}
	copy(entries, from)
}
