//go:build !linux

package storage

// surelyNoLinks has no quick way to tell here.
func surelyNoLinks(string) bool { return false }
