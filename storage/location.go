package storage

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
)

const localScheme = "file"

// Scheme names the back end of a location: "file" for a bare path, and one name
// for all of Hadoop's spellings of an object store ("s3" for s3a and s3n).
func Scheme(location string) string {
	scheme, _ := cutScheme(location)
	switch scheme {
	case "":
		return localScheme
	case "s3a", "s3n":
		return "s3"
	case "abfss", "wasb", "wasbs":
		return "abfs"
	}
	return scheme
}

// cutScheme splits at the colon of "scheme:/". It does not parse a URL, because
// '%', '?' and '#' are plain characters in a location.
func cutScheme(location string) (scheme, rest string) {
	scheme, _, found := strings.Cut(location, ":/")
	const schemeCharacters = "abcdefghijklmnopqrstuvwxyz0123456789+-"
	lower := strings.ToLower(scheme)
	// A single letter is a Windows drive.
	if !found || len(scheme) < 2 || strings.Trim(lower, schemeCharacters) != "" {
		return "", location
	}
	return lower, location[len(scheme)+1:]
}

// LocalPath gives the path of a location on local disk, and false for any other.
func LocalPath(location string) (string, bool) {
	scheme, path := cutScheme(location)
	if scheme != localScheme {
		return path, scheme == ""
	}
	if strings.HasPrefix(path, "//localhost/") {
		path = strings.TrimPrefix(path, "//localhost")
	} else {
		// PyIceberg reads file://a/b as the relative path a/b.
		path = strings.TrimPrefix(path, "//")
	}
	if drive := strings.TrimPrefix(path, "/"); filepath.VolumeName(drive) != "" {
		path = drive
	}
	return filepath.FromSlash(path), true
}

// Absolute spells a location so that it means the same to every process and
// engine: a local one becomes "file:///" and an absolute path.
func Absolute(location string) (string, error) {
	if location == "" {
		return "", errors.New("the location is empty")
	}
	path, local := LocalPath(location)
	if !local {
		return strings.TrimRight(location, "/"), nil
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", fmt.Errorf("locate %s: %w", location, err)
	}
	return "file:///" + strings.TrimPrefix(filepath.ToSlash(path), "/"), nil
}

// Canonical returns the same text for each way to write a location. It is for
// comparing, and follows no links.
func Canonical(location string) string {
	if local, ok := LocalPath(location); ok {
		return filepath.ToSlash(filepath.Clean(local))
	}
	_, rest := cutScheme(location)
	scheme, rest := Scheme(location), path.Clean(rest)
	if scheme == "abfs" { // an account has a host for each protocol
		authority, key, _ := strings.Cut(rest[1:], "/")
		containerAndAccount, _, _ := strings.Cut(strings.ToLower(authority), ".")
		rest = path.Join("/", containerAndAccount, key)
	}
	return scheme + ":" + rest
}

// Join adds path elements to a location, and leaves its spelling alone.
func Join(base string, parts ...string) string {
	for _, part := range parts {
		if part != "" {
			base = strings.TrimSuffix(base, "/") + "/" + part
		}
	}
	return base
}
