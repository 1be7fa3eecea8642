package storage

import (
	"os"
	"path/filepath"
)

// maxLinks is where Linux, too, takes a chain of links for a loop.
const maxLinks = 40

// Place is [Canonical] for where a location really is: a local one is made absolute,
// and its links are followed. What does not exist yet is placed where it would be made.
func Place(location string) string {
	path, local := LocalPath(location)
	if !local {
		return Canonical(location)
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if surelyNoLinks(path) {
		return path
	}
	links := maxLinks
	return filepath.ToSlash(withoutLinks(path, &links))
}

// withoutLinks resolves as much of an absolute path as exists.
func withoutLinks(path string, linksLeft *int) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	// Dir would drop a ".." in a link's target before the links ahead of it are followed.
	parent, name := filepath.Split(path)
	if name == "" {
		if filepath.Dir(path) == path {
			return path
		}
		return withoutLinks(path[:len(path)-1], linksLeft)
	}
	parent = withoutLinks(parent, linksLeft)
	path = filepath.Join(parent, name)
	target, err := os.Readlink(path)
	if err != nil || *linksLeft == 0 {
		return path
	}
	if *linksLeft--; !filepath.IsAbs(target) {
		target = parent + string(filepath.Separator) + target
	}
	return withoutLinks(target, linksLeft)
}
