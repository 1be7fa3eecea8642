package main

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/storage"
)

// A storeUser runs lakectl with a warehouse in an object store, set up in .pyiceberg.yaml.
type storeUser struct {
	*testing.T
	dir, root string
	store     storage.Store
}

func newStoreUser(t *testing.T, root string, properties map[string]string) storeUser {
	u := storeUser{t, t.TempDir(), root, storage.New(properties)}
	var config strings.Builder
	fmt.Fprintf(&config, "catalog:\n  default:\n    uri: %q\n    warehouse: %q\n", sqlite.URI(filepath.Join(u.dir, "catalog.db")), root+"/lake")
	for key, value := range properties {
		fmt.Fprintf(&config, "    %s: %q\n", key, value)
	}
	if err := os.WriteFile(filepath.Join(u.dir, ".pyiceberg.yaml"), []byte(config.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return u
}

// storeSecret is the secret of every emulator.
const storeSecret = "lakekit-secret"

func (u storeUser) wantNoSecret(where, text string) {
	u.Helper()
	if strings.Contains(text, storeSecret) || strings.Contains(text, base64.RawStdEncoding.EncodeToString([]byte(storeSecret))) {
		u.Errorf("%s shows a secret: %s", where, text)
	}
}

// run returns all that a command prints, which must match the pattern.
func (u storeUser) run(status int, pattern string, args ...string) string {
	u.Helper()
	cmd, stderr := lakectl(u.T, u.dir, args...)
	cmd.Env = append(cmd.Env, "AWS_EC2_METADATA_DISABLED=true", "GCE_METADATA_HOST=127.0.0.1:1", "AZURE_TOKEN_CREDENTIALS=EnvironmentCredential")
	out, err := cmd.Output()
	printed := string(out) + stderr.String()
	if cmd.ProcessState.ExitCode() != status || !regexp.MustCompile(pattern).MatchString(printed) {
		u.Fatalf("lakectl %q: got %v, want status %d and %s in:\n%s", args, err, status, pattern, printed)
	}
	u.wantNoSecret("lakectl "+args[0], printed)
	return printed
}

func (u storeUser) put(name, text string) (location string) {
	u.Helper()
	location = storage.Join(u.root, name)
	if err := storage.WriteAll(u.Context(), u.store, location, []byte(text)); err != nil {
		u.Fatal(err)
	}
	return location
}

func (u storeUser) wantRows(want string, args ...string) {
	u.Helper()
	rows := strings.Fields(u.run(0, "^id,city\n", append(args, "-o", "csv")...))[1:]
	if slices.Sort(rows); strings.Join(rows, " ") != want {
		u.Errorf("lakectl %q: got %q, want %s", args, rows, want)
	}
}

func TestEveryJobRunsInEveryStore(t *testing.T) {
	for name, c := range map[string]struct {
		serve  func(testing.TB) (string, map[string]string)
		secret string
	}{
		"S3":    {testenv.S3, "s3.secret-access-key"},
		"GCS":   {testenv.GCS, "gcs.oauth2.token"},
		"Azure": {testenv.Azure, "adls.account-key"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root, properties := c.serve(t)
			u := newStoreUser(t, root, properties)
			u.loadAndRead()
			u.ingestAndMaintain()
			u.keepSecrets(c.secret)
		})
	}
}

func (u storeUser) loadAndRead() {
	// The partition folder of a/b holds a percent sign.
	u.run(0, "shop.orders", "create", "shop.orders", "--schema", "id long, city string", "--partition", "city")
	first := u.run(0, "snapshot_id", "append", "shop.orders", u.put("in/1.csv", "id,city\n1,Rome\n2,a/b\n"), "-o", "json")
	u.run(0, "1 row", "append", "shop.orders", u.put("in/100% #2.jsonl", `{"id":3,"city":"a/b"}`))
	u.wantRows("2,a/b 3,a/b", "scan", "shop.orders", "--where", "city = 'a/b'")
	u.wantRows("1,Rome 2,a/b", "time-travel", "shop.orders", "--at", regexp.MustCompile(`"snapshot_id":"(\d+)"`).FindStringSubmatch(first)[1])
	u.run(0, "1 added, 1 updated", "upsert", "shop.orders", u.put("in/3.csv", "id,city\n2,Oslo\n4,a/b\n"), "--key", "id")
	parquet := u.run(0, "^PAR1", "scan", "shop.orders", "-o", "parquet")
	u.run(0, "4 rows", "append", "shop.copy", u.put("in/4.parquet", parquet), "--create")
	u.wantRows("1,Rome 2,Oslo 3,a/b 4,a/b", "scan", "shop.copy")
	u.run(exitFailed, "absent.csv", "append", "shop.orders", u.root+"/in/absent.csv")
}

func (u storeUser) ingestAndMaintain() {
	u.put("drop/_SUCCESS", "")
	for id := 5; id < 9; id++ {
		u.put(fmt.Sprintf("drop/day=%d%%3A00/part.csv", id), fmt.Sprintf("id,city\n%d,a/b\n", id))
		u.run(0, "Loaded 1 row of 1 file", "ingest", "shop.orders", u.root+"/drop")
	}
	u.run(0, "No new files.*4 files", "ingest", "shop.orders", u.root+"/drop/")
	u.run(0, `"table":"shop.orders","status":"done",.*"files_rewritten":[1-9]`, "maintain", "-o", "json")
	u.wantRows("1,Rome 2,Oslo 3,a/b 4,a/b 5,a/b 6,a/b 7,a/b 8,a/b", "scan", "shop.orders")
	u.run(0, "No faults", "verify", "shop.orders")
}

func (u storeUser) keepSecrets(property string) {
	setting := property + "=" + storeSecret
	u.run(exitFailed, "is a secret", "create", "shop.leak", "--schema", "id long", "--property", setting)
	u.run(exitFailed, "is a secret", "alter", "shop.orders", "set", setting)
	u.run(exitUsage, regexp.QuoteMeta(property), "describe", "shop.orders", setting)
	u.run(0, regexp.QuoteMeta(u.root), "describe", "shop.orders")
	u.run(0, regexp.QuoteMeta(u.root), "describe", "shop.orders", "-o", "json")
	u.run(0, regexp.QuoteMeta(u.root+"/in/1.csv"), "history", "shop.orders", "-o", "json")
	versions := 0
	for object, err := range u.store.List(u.Context(), u.root+"/lake") {
		if err != nil {
			u.Fatal(err)
		}
		u.wantNoSecret(object.Location, string(tabletest.Must(storage.ReadAll(u.Context(), u.store, object.Location, 1<<20))(u.T)))
		versions += strings.Count(object.Location, ".metadata.json")
	}
	if versions == 0 {
		u.Error("the store holds no metadata")
	}
	u.wantNoSecret("the catalog", string(tabletest.Must(os.ReadFile(filepath.Join(u.dir, "catalog.db")))(u.T)))
}

func TestAProgramLinksOnlyTheBackEndsThatItImports(t *testing.T) {
	linked := func(packages ...string) string {
		list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-deps"}, packages...)...)
		list.Dir = filepath.Join("..", "..")
		return string(tabletest.Must(list.Output())(t))
	}
	service := linked("./table", "./ingest", "./maintenance", "./quality", "./catalog/postgres", "./storage/s3")
	everything := linked("./cmd/lakectl")
	for _, other := range []string{
		"lakekit/storage/gcs", "cloud.google.com/go/storage", "lakekit/storage/azure", "github.com/Azure/",
		"lakekit/catalog/sqlite", "modernc.org/sqlite", "lakekit/catalog/hive", "github.com/apache/thrift",
		"lakekit/catalog/glue", "aws-sdk-go-v2/service/glue", "lakekit/catalog/rest",
	} {
		if strings.Contains(service, other) {
			t.Errorf("a service on PostgreSQL and S3 links %s", other)
		}
		if !strings.Contains(everything, other) {
			t.Errorf("lakectl does not link %s", other)
		}
	}
}
