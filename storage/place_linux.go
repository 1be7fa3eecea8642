package storage

import (
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// surelyNoLinks asks in one call whether a path, as far as it exists, is free of links.
// A look at each folder on the way would be a tenth of a server's work for a commit.
func surelyNoLinks(path string) bool {
	if !filepath.IsAbs(path) {
		return false
	}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return errors.Is(err, unix.ENOENT) // a link, even one that leads nowhere, gives ELOOP
	}
	return unix.Close(fd) == nil
}
