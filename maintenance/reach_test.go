package maintenance

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
)

// Reachable lets the package's outer tests ask the whole walk.
func Reachable(ctx context.Context, entry *catalog.Entry) (func(location string) bool, error) {
	set := &fileSet{}
	w := walk{entry: entry, visit: func(f File) error {
		set.add(f.Location)
		return nil
	}}
	return set.has, w.all(ctx)
}

func TestAFileSetKnowsOtherSpellings(t *testing.T) {
	var set fileSet
	set.add("file:/w/k=a%3Ab/1.parquet")
	set.add("s3a://b/t/1.parquet")
	for location, want := range map[string]bool{
		"file:///w/k=a%3Ab/1.parquet": true, "/w/k=a%3Ab/1.parquet": true, "file://localhost/w//k=a%3Ab/1.parquet": true,
		"s3://b/t/1.parquet": true, "S3N://b/t/1.parquet": true,
		"/w/k=a:b/1.parquet": false, "s3://c/t/1.parquet": false, "gs://b/t/1.parquet": false, "/b/t/1.parquet": false,
	} {
		if set.has(location) != want {
			t.Errorf("%s: want %t", location, want)
		}
	}
}

func TestAFileSetHoldsRepeatsOnce(t *testing.T) {
	var set fileSet
	for i := range 100_000 {
		set.add(fmt.Sprint("s3://b/t/", i%1000))
	}
	if cap(set.prints) > 4000 || !set.has("s3://b/t/999") {
		t.Errorf("room for %d files", cap(set.prints))
	}
}

func TestAFileListGivesBackItsFiles(t *testing.T) {
	want := []File{{"", "", 0}, {strings.Repeat("x", 2*fileListPage), ManifestListFile, -1}}
	for i := range 20_000 {
		want = append(want, File{fmt.Sprint("s3://b/t/", i*7919, ".parquet"), DataFile, int64(i) << 30})
	}
	var list fileList
	for _, f := range want {
		list.add(f)
	}
	if !slices.Equal(slices.Collect(list.all()), want) {
		t.Error("the files differ")
	}
}

func TestOnlyATablesOwnFoldersAreItsToDelete(t *testing.T) {
	r, err := newRemover(&catalog.Entry{Metadata: &metadata.Table{
		Location: "s3://b/orders", Properties: map[string]string{"write.data.path": "s3a://d/x/", "write.metadata.path": "file:/m"},
	}})
	if err != nil {
		t.Fatal(err)
	}
	for location, own := range map[string]bool{
		"s3a://b/orders/data/1": true, "s3://d/x/k=1/1": true, "/m/1": true,
		"s3://b/orders2/data/1": false, "s3://b/orders": false, "s3://b/orders/../other/1": false, "s3://d/1": false, "/m2/1": false,
	} {
		if reason, err := r.whySpared(t.Context(), File{location, DataFile, 1}); err != nil || (reason == "") != own {
			t.Errorf("%s: %q, %v", location, reason, err)
		}
	}
}
