package restapi_test

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

func pathOf(location string) string {
	path, _ := storage.LocalPath(location)
	return path
}

func countFiles(folder string) (n int) {
	_ = filepath.WalkDir(pathOf(folder), func(_ string, entry fs.DirEntry, err error) error { // a missing folder has none
		if err == nil && !entry.IsDir() {
			n++
		}
		return nil
	})
	return n
}

func TestLoad(t *testing.T) {
	s := newScene(t)
	direct := s.Create("sales.orders", "id long")
	direct.Add("1")
	direct.Add("2")
	ifChanged := func(path, etag string) reply {
		r := s.request(http.MethodGet, path, "")
		r.Header.Set("If-None-Match", etag)
		return s.send(r)
	}
	whole, refs := s.get(ordersPath).ok(), s.get(ordersPath+"?snapshots=refs").ok()
	equal(t, string(whole.Metadata), string(tabletest.Must(os.ReadFile(pathOf(whole.Location)))(t)))
	equal(t, s.get(ordersPath+"?snapshots=all").body, whole.body)
	equal(t, strings.Count(whole.body, "manifest-list"), 2)
	equal(t, strings.Count(refs.body, "manifest-list"), 1)
	s.get(ordersPath+"?snapshots=some").fails(400, "IllegalArgument", "snapshots")

	equal(t, ifChanged(ordersPath, whole.etag).want(304).etag, whole.etag)
	ifChanged(ordersPath, `"other", W/`+whole.etag).want(304)
	ifChanged(ordersPath, refs.etag).ok()
	direct.Add("3")
	equal(t, strings.Count(ifChanged(ordersPath, whole.etag).body, "manifest-list"), 3)

	zipped := s.update(ordersPath, setProperty("write.metadata.compression-codec", "gzip"))
	equal(t, zipped.table().UUID, whole.table().UUID)
	ifChanged(ordersPath, zipped.etag).want(304)

	file := pathOf(zipped.Location)
	tabletest.Must(0, os.Rename(file, file+".away"))(t)
	ifChanged(ordersPath, zipped.etag).fails(404, "NotFound", "Failed to open input stream for file: "+zipped.Location)
	tabletest.Must(0, os.Rename(file+".away", file))(t)

	s.post(ordersPath+"/metrics", `{"report-type":"scan-report"}`).want(204)
	s.post("/namespaces/sales/tables/staged/metrics", `{"report-type":"commit-report"}`).want(204)
}

func TestCreate(t *testing.T) {
	s := newScene(t)
	s.post("/namespaces", `{"namespace":["sales"],"properties":{"location":%q}}`, s.Dir+"/shop").ok()
	const tables = "/namespaces/sales/tables"
	staged := s.post(tables, "%s", newTable("orders", `,"stage-create":true`))
	meta := staged.table()
	equal(t, staged.Location, "")
	equal(t, strings.HasPrefix(meta.Location, s.Dir+"/shop/orders-"), true)
	equal(t, countFiles(meta.Location), 0)
	tabletest.Must(os.Stat(pathOf(meta.MetadataLocation())))(t)
	s.do(http.MethodHead, ordersPath).want(404)

	s.post("/namespaces/none/tables/orders", "{%s}", creation(meta.UUID, meta.Location)).fails(404, "NoSuchNamespace", "Namespace does not exist: none")
	equal(t, s.post(ordersPath, "{%s}", creation(meta.UUID, meta.Location)).table().UUID, meta.UUID)
	s.post(ordersPath, "{%s}", creation("", meta.Location)).fails(409, "CommitFailed", "Requirement failed: table already exists")
	s.post(tables, "%s", newTable("orders", "")).fails(409, "AlreadyExists", "Table already exists: sales.orders")
	equal(t, countFiles(meta.Location), 1)

	asSpelled := "file:" + s.Dir + "/mine"
	equal(t, s.post(tables, "%s", newTable("mine", `,"location":"`+asSpelled+`"`)).table().Location, asSpelled)
	s.post(tables, "%s", newTable("bad", `,"properties":{"format-version":"9"}`)).fails(400, "IllegalArgument", "")
	s.Open("sales.mine").Add("1")
}

func TestRename(t *testing.T) {
	s := newScene(t)
	s.Create("sales.orders", "id long")
	s.Create("sales.other", "id long")
	rename := func(from, to string) reply { return s.post("/tables/rename", "%s", renaming(from, to)) }
	rename("sales.none", "sales.new").fails(404, "NoSuchTable", "Table does not exist: sales.none")
	rename("sales.orders", "none.new").fails(404, "NoSuchNamespace", "Namespace does not exist: none")
	rename("sales.orders", "sales.other").fails(409, "AlreadyExists", "Cannot rename sales.orders to sales.other. Table already exists")
	rename("sales.orders", "sales.new").want(204)
	equal(t, s.get("/namespaces/sales/tables").names(), "new other")
}

func TestRegister(t *testing.T) {
	s := newScene(t)
	direct := s.Create("sales.orders", "id long")
	direct.Add("1")
	earlier := s.entry("sales.orders").Location
	direct.Add("2")
	register := func(name, location string, overwrite bool) reply {
		return s.post("/namespaces/sales/register", `{"name":%q,"metadata-location":%q,"overwrite":%t}`, name, location, overwrite)
	}
	register("orders", earlier, false).fails(409, "AlreadyExists", "Table already exists: sales.orders")
	register("twin", earlier, false).fails(400, "IllegalArgument", "Cannot register sales.twin: that table is in the catalog already")
	register("twin", s.Dir+"/none.json", false).fails(404, "NotFound", "")
	tabletest.Must(0, os.WriteFile(s.Dir+"/notes.txt", []byte("notes"), 0o600))(t)
	register("twin", s.Dir+"/notes.txt", false).fails(400, "IllegalArgument", "Cannot register")

	equal(t, register("orders", earlier, true).ok().Location, earlier)
	equal(t, strings.Join(s.Open("sales.orders").Rows(), " "), "1")

	s.do(http.MethodDelete, ordersPath).want(204)
	s.do(http.MethodDelete, ordersPath).fails(404, "NoSuchTable", "Table does not exist: sales.orders")
	register("back", earlier, true).ok()
	equal(t, strings.Join(s.Open("sales.back").Rows(), " "), "1")
}

func TestPurge(t *testing.T) {
	s := newScene(t)
	purge := func(name string) reply {
		return s.do(http.MethodDelete, "/namespaces/sales/tables/"+name+"?purgeRequested=true")
	}
	s.createAt("far", t.TempDir()).Add("1")
	purge("far").forbidden()

	s.Create("sales.orders", "id long").Add("1")
	folder := s.entry("sales.orders").Metadata.Location
	s.post("/namespaces/sales/tables", "%s", newTable("lodger", `,"location":"`+folder+`/data/lodger"`)).ok()
	before := countFiles(folder)
	purge("orders").fails(400, "IllegalArgument", "Cannot purge sales.orders: another table")
	equal(t, countFiles(folder), before)

	s.update("/namespaces/sales/tables/lodger", setProperty("gc.enabled", "false")).ok()
	purge("lodger").want(204)
	equal(t, countFiles(folder+"/data/lodger"), 2)
	tabletest.Must(0, os.RemoveAll(pathOf(folder+"/data/lodger")))(t)

	purge("orders").want(204)
	equal(t, countFiles(folder), 0)
	equal(t, s.get("/namespaces/sales/tables").names(), "far")
}

// A client writes its own manifests, so they may name any file.
func TestPurgeDeletesNothingElsewhere(t *testing.T) {
	s := newScene(t)
	s.Create("hr.pay", "id long").Add("1")
	outside := t.TempDir()
	for _, folder := range []string{outside, s.entry("hr.pay").Metadata.DataLocation()} {
		s.Create("sales.orders", "id long", table.Properties(map[string]string{"write.data.path": folder})).Add("2")
		s.update(ordersPath, `{"action":"remove-properties","removals":["write.data.path"]}`).ok()
		before := countFiles(folder)
		s.do(http.MethodDelete, ordersPath+"?purgeRequested=true").want(204)
		equal(t, countFiles(folder), before)
	}
	equal(t, countFiles(outside), 1)
}
