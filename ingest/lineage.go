package ingest

import (
	"path/filepath"
	"strings"
)

// locations returns the files as a snapshot records them.
func (in *Input) locations() []string {
	all := make([]string, len(in.sources))
	for i, src := range in.sources {
		all[i] = withoutSecrets(src.name())
		if src.location != "-" && !strings.Contains(src.location, "://") {
			if absolute, err := filepath.Abs(src.location); err == nil {
				all[i] = absolute
			}
		}
	}
	return all
}

// withoutSecrets returns a location without the parts of a URL that may sign it: the
// user and password, the query and the fragment.
func withoutSecrets(location string) string {
	scheme, rest, isURL := strings.Cut(location, "://")
	if !isURL || scheme == "file" {
		return location
	}
	// A password may hold any character, so one is looked for up to the last @.
	authority, _, _ := strings.Cut(rest, "/")
	if !strings.Contains(authority, ":") {
		authority, _, _ = strings.Cut(authority, "?")
	}
	switch _, port, hasColon := strings.Cut(authority, ":"); {
	case hasColon && strings.Trim(port, digits) != "":
		rest = rest[max(0, strings.IndexByte(rest, '@')):]
		address, _, _ := strings.Cut(rest, "?")
		rest = rest[strings.LastIndexByte(address, '@')+1:]
	case !strings.HasPrefix(scheme, "abfs") && !strings.HasPrefix(scheme, "wasb"): // where it is the container
		rest = rest[strings.LastIndexByte(authority, '@')+1:]
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	return scheme + "://" + rest
}
