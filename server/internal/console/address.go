package console

import (
	"fmt"
	"maps"
	"net/url"
	"strconv"
)

// An address is where a page is.
type address struct {
	path  string
	query url.Values
}

// Param returns a part of the query, or "".
func (a address) Param(key string) string { return a.query.Get(key) }

// With returns the same page with one part of its query changed.
func (a address) With(key, value string) string {
	query := maps.Clone(a.query)
	query.Set(key, value)
	return a.path + "?" + query.Encode()
}

// link returns the address of a table's page, given further keys and values.
func link(page, name string, pairs ...any) string {
	query := url.Values{"name": {name}}
	for i := 0; i+1 < len(pairs); i += 2 {
		query.Set(fmt.Sprint(pairs[i]), fmt.Sprint(pairs[i+1]))
	}
	return "/console/" + page + "?" + query.Encode()
}

// A pager says which part of a list is shown, and leads to the others.
type pager struct {
	From, To, Total             int64 // From counts from 1
	First, Previous, Next, Last string
}

// paged returns the part of a list that a key of the query names. A page past either
// end, as after an expiry, is the nearest one.
func paged[T any](a address, key string, all []T, size int) ([]T, pager) {
	last := max((len(all)+size-1)/size, 1)
	at, _ := strconv.Atoi(a.Param(key))
	at = min(max(at, 1), last)
	from, to := (at-1)*size, min(at*size, len(all))
	p := pager{From: int64(from + 1), To: int64(to), Total: int64(len(all))}
	if at > 1 {
		p.First, p.Previous = a.With(key, "1"), a.With(key, strconv.Itoa(at-1))
	}
	if at < last {
		p.Next, p.Last = a.With(key, strconv.Itoa(at+1)), a.With(key, strconv.Itoa(last))
	}
	return all[from:to], p
}
