package maintenance

import "testing"

func TestAnAzureFileIsKeptUnderAnySpelling(t *testing.T) {
	var live fileSet
	live.add("abfss://c@a.dfs.core.windows.net/t/f")
	for location, want := range map[string]bool{
		"wasbs://c@A.blob.core.windows.net/t/f": true, "abfs://c@a/t/f": true, "abfs://c/t/f": true,
		"abfs://d@a/t/f": false, "abfs://c@a/u/f": false,
	} {
		if live.has(location) != want {
			t.Errorf("has(%s) is not %v", location, want)
		}
	}
	if live.folder("wasb://c@a.blob.core.windows.net/t") != live.folder("abfs://c@a.dfs.core.windows.net/t") ||
		live.folder("abfs://c@a/t") == live.folder("abfs://c@b/t") {
		t.Error("a folder's place must depend on its account, and not on the host")
	}
}
