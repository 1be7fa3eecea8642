package restapi

import (
	"encoding/base64"
	"slices"
	"strconv"
)

// page returns the names that a request asks for, and the token of the next page, if
// there is one. A token holds the last name given, so whatever is made or dropped
// between two pages, no other name is missed or repeated.
func (c *call) page(names []string) (page []string, next *string, err error) {
	slices.Sort(names)
	query := c.URL.Query()
	size := len(names)
	if query.Has("pageSize") {
		if size, err = strconv.Atoi(query.Get("pageSize")); err != nil || size < 1 {
			return nil, nil, badRequest("pageSize must be a whole number above 0, not %.40q", query.Get("pageSize"))
		}
	}
	if !query.Has("pageToken") { // the client may not know of pages
		return names, nil, nil
	}
	last, err := base64.RawURLEncoding.DecodeString(query.Get("pageToken"))
	if err != nil {
		return nil, nil, badRequest("The pageToken is not one of this server's")
	}
	start, found := slices.BinarySearch(names, string(last))
	if found {
		start++
	}
	if names = names[start:]; len(names) <= size {
		return names, nil, nil
	}
	return names[:size], new(base64.RawURLEncoding.EncodeToString([]byte(names[size-1]))), nil
}
