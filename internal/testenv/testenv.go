package testenv

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// SkipOrFail skips a test for want of a server or tool that .ci/run provides,
// and fails it under CI=true, where nothing of the kind may be missing.
func SkipOrFail(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// SharedData returns the absolute path of a sample file or folder, given
// relative to ../shared/data beside the checkout. The samples are not part of
// the repository, so the test is skipped where they are absent.
func SharedData(t testing.TB, rel string) string {
	t.Helper()
	path, found := SharedPath(rel)
	if !found {
		t.Skipf("needs the sample data ../shared/data/%s beside the checkout", rel)
	}
	return path
}

// SharedPath is [SharedData] for a program that is not a test.
func SharedPath(rel string) (path string, found bool) {
	path = filepath.Join(checkout(), "..", "shared", "data", filepath.FromSlash(rel))
	_, err := os.Stat(path)
	return path, err == nil
}

func checkout() string {
	_, self, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(self), "..", "..")
}

// Served returns a variable that `.ci/servers start NAME` sets, and skips the test without it.
func Served(t testing.TB, name, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		SkipOrFail(t, "needs a server: eval \"$(.ci/servers start "+name+")\"")
	}
	return value
}
