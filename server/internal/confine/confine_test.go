package confine_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/server/internal/confine"
	"github.com/lakekit/lakekit/storage"
)

func judge(t *testing.T, w *confine.Warehouse, inside, outside []string) {
	t.Helper()
	for _, location := range inside {
		if err := w.Check(location); err != nil {
			t.Error(err)
		}
	}
	for _, location := range outside {
		if err := w.Check(location); !errors.Is(err, confine.ErrOutside) {
			t.Errorf("%.200q: got %v, want a refusal", location, err)
		}
	}
}

// linkedLake returns a folder with "lake", "other", and links between the two.
func linkedLake(t *testing.T) string {
	dir := t.TempDir()
	for _, folder := range []string{"lake/a/b", "other/deep"} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	for name, target := range map[string]string{
		"alias": "lake", "lake/in": "a/b", "lake/out": "../other/deep", "lake/dangling": "../unmade",
		"lake/file": "../other/secret", "lake/db": "catalog.db",
	} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Skip(err)
		}
	}
	return dir
}

func TestLocalLocationsAreJudgedByWhereTheyLead(t *testing.T) {
	dir := linkedLake(t)
	lake := dir + "/lake"
	t.Chdir(lake)
	for _, warehouse := range []string{lake, "file://" + lake + "/", dir + "/alias", "."} {
		judge(t, tabletest.Must(confine.New(warehouse, lake+"/catalog.db"))(t), []string{
			lake + "/t", "file:" + lake + "/t", "file://" + lake + "/t/", "FILE://localhost" + lake + "/t", lake + "//t/./x",
			lake + "/a/../t", lake + "/new/../t", lake + "/in/t", dir + "/alias/t", lake + "/t/city=..%2F..%2F/1.parquet", lake + "/a..b",
		}, []string{
			"", "/", "t", "file://t", lake, lake + "/", lake + "/a/..", lake + "-2/t", lake + "/../other", lake + "/a/../../other",
			lake + "/out", lake + "/out/t", lake + "/out/../t", lake + "/new/../out/../t", lake + "/in/../../t", lake + "/dangling/t", lake + "/file",
			"file://host" + lake + "/t", "s3:/" + lake + "/t", "s3://bucket" + lake + "/t", lake + "/t\x00", lake + strings.Repeat("/t", 1<<20),
			lake + "/catalog.db", lake + "/Catalog.DB", lake + "/catalog.db/t", lake + "/db",
		})
	}
}

func TestKeysAreJudgedAsTheyAreSpelled(t *testing.T) {
	judge(t, tabletest.Must(confine.New("s3://bucket/lake/"))(t),
		[]string{"s3://bucket/lake/t", "s3a://bucket/lake/t/", "S3://bucket/lake/t//x"},
		[]string{
			"s3://bucket/lake", "s3://bucket/lake//", "s3://bucket/lake2/t", "s3://bucket2/lake/t", "gs://bucket/lake/t", "s3://bucket/Lake/t",
			"s3://bucket/lake/../t", "s3://bucket/other/../lake/t", "s3://bucket//lake/t", "s3://bucket/./lake/t", "s3:/bucket/lake/t", "/bucket/lake/t",
		})
	judge(t, tabletest.Must(confine.New("gs://bucket"))(t), []string{"gs://bucket/t"}, []string{"gs://bucket", "gs://bucket2/t", "gs://bucket@other/t"})
	judge(t, tabletest.Must(confine.New("abfss://c@account.dfs.core.windows.net/lake"))(t),
		[]string{"abfs://c@account.dfs.core.windows.net/lake/t", "wasbs://c@account.blob.core.windows.net/lake/t"},
		[]string{
			"abfss://c@account.dfs.example.com/lake/t", "abfss://c@other.dfs.core.windows.net/lake/t", "abfss://d@account.dfs.core.windows.net/lake/t",
			`abfss://c@account.dfs.core.windows.net/lake/t\..\..\x`,
		})
}

func TestTheStoreTouchesNothingOutside(t *testing.T) {
	dir, ctx, disk := linkedLake(t), t.Context(), storage.New(nil)
	store := tabletest.Must(confine.New(dir + "/lake"))(t).Store(disk)
	secret, own := dir+"/other/deep/secret", dir+"/lake/a/own"
	if err := errors.Join(storage.WriteAll(ctx, disk, secret, []byte("x")), storage.WriteAll(ctx, store, own, []byte("y"))); err != nil {
		t.Fatal(err)
	}
	if data := tabletest.Must(storage.ReadAll(ctx, store, own, 1))(t); string(data) != "y" {
		t.Errorf("read %q", data)
	}
	linked, refusals := dir+"/lake/out", map[string]error{}
	_, refusals["open"] = store.Open(ctx, linked+"/secret", -1)
	_, refusals["create"] = store.Create(ctx, linked+"/new")
	refusals["list"] = nil
	for _, err := range store.List(ctx, linked) {
		refusals["list"] = err
	}
	refusals["delete"] = store.Delete(ctx, linked+"/secret", own)
	for what, err := range refusals {
		if !errors.Is(err, confine.ErrOutside) {
			t.Errorf("%s: got %v, want a refusal", what, err)
		}
	}
	if left := tabletest.Must(os.ReadDir(filepath.Dir(secret)))(t); len(left) != 1 || left[0].Name() != "secret" {
		t.Errorf("outside there is now %v", left)
	}
	if _, err := os.Stat(own); err == nil {
		t.Error("the file inside was not deleted")
	}
}
