package ingest

import "strings"

// withoutSecrets returns a location without the parts of a URL that may sign it: the
// user and password, the query and the fragment.
func withoutSecrets(location string) string {
	scheme, rest, isURL := strings.Cut(location, "://")
	if !isURL || scheme == "file" {
		return location
	}
	// A password may hold any character, so one is looked for up to the last @.
	authority, _, _ := strings.Cut(rest, "/")
	switch address, _, _ := strings.Cut(rest, "?"); {
	case strings.Contains(authority, ":") && strings.Contains(address, "@"):
		rest = rest[strings.LastIndexByte(address, '@')+1:]
	case !strings.HasPrefix(scheme, "abfs") && !strings.HasPrefix(scheme, "wasb"): // where it is the container
		rest = rest[strings.LastIndexByte(authority, '@')+1:]
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	return scheme + "://" + rest
}
