package main

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// idText returns an ID as a string, since JSON readers round numbers so large.
func idText(id int64) string { return strconv.FormatInt(id, 10) }

func idOrNull(id int64) *string {
	if id == 0 {
		return nil
	}
	return new(idText(id))
}

// known returns nil for the -1 that stands for a count that nobody recorded.
func known(count int64) *int64 {
	if count < 0 {
		return nil
	}
	return &count
}

// when returns text, or nothing, for [joinPresent].
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func joinPresent(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// pairs returns each K=V in order.
func pairs(m map[string]string) []string {
	var list []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, key+"="+m[key])
	}
	return list
}
