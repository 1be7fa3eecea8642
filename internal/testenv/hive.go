package testenv

import "testing"

// Hive returns the URI of a Hive Metastore, and the properties to open it with. All
// tests share it, so each needs namespaces of its own. It reaches local files only.
func Hive(t testing.TB) (uri string, properties map[string]string) {
	t.Helper()
	return Served(t, "hive", "LAKEKIT_TEST_HIVE"), map[string]string{}
}
