package interop

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/interop/peer"
)

// A site is a catalog that `lakectl serve` opens to other engines, while lakekit commits to it directly.
type site struct {
	ours lakekit
	lake peer.Lake // the server, with the settings that docs/engines.md gives
}

// diskSite has SQLite and a local warehouse, and its clients send a token.
func diskSite(t *testing.T) site {
	token, flag := newToken(t)
	s := newSite(t, newLake(t, "sqlite"), flag)
	s.settings()["token"] = token
	return s
}

// s3Site has PostgreSQL and a bucket, and its clients log in with OAuth2 client credentials.
func s3Site(t *testing.T) site {
	warehouse, properties := testenv.S3(t)
	token, flag := newToken(t)
	s := newSite(t, peer.Lake{URI: testenv.Postgres(t), Warehouse: warehouse, Properties: &properties}, flag)
	s.settings()["credential"] = "etl:" + token
	s.settings()["oauth2-server-uri"] = s.lake.URI + "/v1/oauth/tokens"
	return s
}

func onBothSites(t *testing.T, test func(*testing.T, site)) {
	t.Run("disk", func(t *testing.T) { test(t, diskSite(t)) })
	t.Run("s3", func(t *testing.T) { test(t, s3Site(t)) })
}

// newToken returns the token of a client named etl, and the flag that lets it write.
func newToken(t *testing.T) (token, flag string) {
	token = rand.Text() + rand.Text()
	return token, "--tokens=" + writeFile(t, t.TempDir(), "tokens", "etl "+token+" write\n")
}

func newSite(t *testing.T, direct peer.Lake, flags ...string) site {
	ours, home := connect(t, direct), t.TempDir()
	storage := map[string]string{}
	if direct.Properties != nil {
		maps.Copy(storage, *direct.Properties)
	}
	writeFile(t, home, ".pyiceberg.yaml", string(must(json.Marshal(args{"catalog": args{"default": storage}}))(t)))
	cmd := exec.Command(must(buildLakectl())(t), "serve", "--uri", direct.URI, "--warehouse", direct.Warehouse, "--listen", "127.0.0.1:0")
	cmd.Args = append(cmd.Args, flags...)
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "AWS_EC2_METADATA_DISABLED=true"}
	url := startDaemon(t, "lakectl serve", cmd, `http://127\.0\.0\.1:\d+`)
	lake := peer.Lake{URI: url, Properties: &storage}
	disconnectAfter(t, lake)
	return site{ours, lake}
}

func writeFile(t *testing.T, dir, name, content string) (path string) {
	path = filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o750))
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (s site) settings() map[string]string { return *s.lake.Properties }

func (s site) ref(name string) tableRef { return tableRef{s.lake, name} }

// ledger follows a table that must now hold the first rows of a dataset.
func (s site) ledger(t *testing.T, name string, d dataset, rows int) *ledger {
	t.Helper()
	l := newLedger(t, &sample{s.ref(name), d.marked(), rows})
	l.ours = s.ours
	l.checkServed()
	return l
}

// source has lakekit make the table shop.source, for an engine to copy.
func (s site) source(t *testing.T, d dataset) *ledger {
	s.ours.append(t, s.ours.create(t, s.ref("shop.source"), d.marked(), nil), ledgerRows)
	return s.ledger(t, "shop.source", d, ledgerRows)
}

// checkServed verifies the table, and has it read by lakekit, both directly and through the server, and by others.
func (l *ledger) checkServed(others ...reader) {
	l.t.Helper()
	verify(l.t, l.tableRef)
	for _, engine := range append(others, l.ours, connect(l.t, l.lake)) {
		l.checkRows(engine)
	}
	if l.t.Failed() {
		l.t.FailNow()
	}
}

// changeBySQL has an engine delete, insert from shop.source, update and merge.
func (l *ledger) changeBySQL(run func(query string)) {
	l.t.Helper()
	step := func(query string) {
		l.t.Helper()
		run(strings.ReplaceAll(query, "TABLE", l.name))
		l.checkServed()
	}
	l.drop(40, 45)
	step("delete from TABLE where id >= 40 and id < 45")
	l.put(l.data.batch(l.t, 40, 42))
	step("insert into TABLE select * from shop.source where id in (40, 41)")
	l.mark(45, 49, 300)
	step("update TABLE set mark = 300 where id >= 45 and id < 49")
	l.mark(50, 52, 400)
	l.mark(90, 91, 400)
	step(`merge into TABLE t using (values (50), (51), (90)) as s(id) on t.id = s.id
		when matched then update set mark = 400
		when not matched then insert (id, mark) values (s.id, 400)`)
}

// checkCompacted makes sure that the last commit left the table with one data file in each partition.
func (l *ledger) checkCompacted() {
	l.t.Helper()
	if files, partitions := len(l.ours.plan(l.t, l.tableRef).Tasks), len(l.ours.partitions(l.t, l.tableRef)); files != partitions {
		l.t.Errorf("compaction left %d files in %d partitions", files, partitions)
	}
	l.checkDeletes()
}
