package catalog_test

import (
	"path"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog"
)

func TestEachNamespaceHasItsOwnFolder(t *testing.T) {
	const warehouse = "s3://lake"
	long := strings.Repeat("a", 64)
	owners := map[string]string{}
	for _, namespace := range []string{
		"a_b", "a.b", "a b", "a/b", "販売", "人事", "__", long, long + "1", long + "2", path.Base(catalog.NamespaceFolder(warehouse, "a.b")),
	} {
		folder := catalog.NamespaceFolder(warehouse, namespace)
		if other, taken := owners[folder]; taken {
			t.Errorf("%q and %q share %s", namespace, other, folder)
		}
		owners[folder] = namespace
	}
	if owners[warehouse+"/a_b"] != "a_b" {
		t.Errorf("a plain name is not its folder's: %v", owners)
	}
}
