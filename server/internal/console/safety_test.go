package console

import (
	"bytes"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

var tablePages = []string{"table", "history", "commit", "schema", "files", "rows"}

func TestAPrincipalSeesOnlyItsNamespaces(t *testing.T) {
	lake := tabletest.NewLake(t)
	lake.Create("sales.orders", "id long").Add("1")
	pay := lake.Create("hr.pay", "id long").Add("1")
	everything := newSite(t, lake, someRuns)
	everything.crawl() // which fills the caches

	s := everything.reading("sales")
	for _, page := range s.crawl() {
		page.lacks("hr.pay", "table failed")
	}
	s.get("/").has("1 table in 1 namespace")
	for _, page := range tablePages {
		everything.get(link(page, "hr.pay", "id", pay.SnapshotID))
		hidden := s.do(http.MethodGet, link(page, "hr.pay", "id", pay.SnapshotID), http.StatusNotFound)
		absent := everything.do(http.MethodGet, link(page, "hr.other"), http.StatusNotFound)
		if got, want := hidden.words(), strings.ReplaceAll(absent.words(), "other", "pay"); got != want {
			t.Errorf("a hidden table gives %q, and an absent one %q", got, want)
		}
	}
	everything.reading().get("/").has("0 tables")
}

func TestAScopedReaderGetsNoRowsFromAnotherTablesFiles(t *testing.T) {
	ctx, lake := t.Context(), tabletest.NewLake(t)
	pay, orders := lake.Create("hr.pay", "salary long"), lake.Create("sales.orders", "id long")
	pay.Add("987654")
	theirs := tabletest.Must(pay.Scan().Snapshot(ctx))(t)
	tabletest.Must(lake.Commit(ctx, tabletest.Must(orders.Entry(ctx))(t), catalog.Change{Updates: []metadata.Update{
		metadata.AddSnapshot{Snapshot: theirs}, metadata.SetSnapshotRef{Name: metadata.Main, SnapshotID: theirs.ID},
	}}))(t)
	lake.Damaged("sales.orders")

	everything := newSite(t, lake, nil)
	everything.get(ordersPage("rows")).has("987654")
	for _, page := range []string{"rows", "commit", "files"} {
		everything.get(ordersPage(page, "id", theirs.ID)) // which fills the caches
		everything.reading("sales").do(http.MethodGet, ordersPage(page, "id", theirs.ID), http.StatusForbidden).has("outside the table's folders")
	}
	everything.reading("hr").get(link("rows", "hr.pay")).has("987654")
}

func TestNoPageShowsASecret(t *testing.T) {
	lake := tabletest.NewLake(t)
	orders := lake.Create("sales.orders", "id long", table.Properties(map[string]string{
		"api-token": "hunter2", "source": "postgres://app:hunter2@db/shop", "owner": "finance",
	}))
	lake.Create("hr.pay", "id long")
	tabletest.Must(orders.Append(t.Context(), tabletest.TextRows("1"),
		table.Label("token", "hunter2"), table.Label("from", "https://host/f?sig=hunter2"), table.Batch("loader", 1, "password=hunter2")))(t)
	s := newSite(t, lake, someRuns)
	for _, page := range s.crawl() {
		page.lacks("hunter2")
	}
	s.get(ordersPage("table")).has("owner finance", "api-token xxxxx", "loader 1 password=xxxxx")
}

func TestHostileTextStaysText(t *testing.T) {
	const markup, steering = `<script>'"&{{.}}`, "\u202e\x1b\u2066"
	const hostile, shown = markup + steering, markup + `\u202e\x1b\u2066`
	ctx, lake := t.Context(), tabletest.NewLake(t)
	name := catalog.Ident{Namespace: markup[:10], Table: "../?#%" + markup + "\u202e"}.String()
	tb := lake.Create(name, "id long, v string", table.FormatVersion(3), table.PartitionBy("v"), table.Properties(map[string]string{hostile: hostile}))
	tb.Add("1|" + hostile)
	tabletest.Must(tb.Alter(ctx, table.AddColumn(`"<img>`+"\u202e"+`"`, schema.String, table.Default(hostile)), table.DocumentColumn("v", hostile)))(t)
	tabletest.Must(tb.Append(ctx, tabletest.TextRows("2|b|"+hostile), table.Label("note", hostile), table.Batch("<img>", 1, hostile)))(t)
	tabletest.Must(tb.CreateTag(ctx, table.Ref{Name: "<img>&x=1"}))(t)

	s, hiddenField := newSite(t, lake, nil), regexp.MustCompile(`<input type="hidden"[^>]*>`)
	pages := s.crawl()
	if len(pages) < 15 {
		t.Errorf("the links lead to only %d pages", len(pages))
	}
	for _, page := range pages {
		page.Body = bytes.NewBuffer(hiddenField.ReplaceAll(page.Body.Bytes(), nil)) // it must send the very name back
		page.lacks("\u202e", "\x1b", "\u2066", "ZgotmplZ")
		if body := page.Body.String(); strings.Contains(body, "<script") || strings.Contains(body, "<img>") || !utf8.ValidString(body) {
			t.Errorf("%s has a user's markup:\n%s", page.target, body)
		}
		if got := page.Header().Get("Content-Security-Policy"); !strings.HasPrefix(got, "default-src 'none';") {
			t.Errorf("%s has the policy %q", page.target, got)
		}
	}
	for _, page := range []string{"table", "history", "schema", "files", "rows"} {
		s.get(link(page, name)).has(shown)
	}
}

func TestLongAndBrokenText(t *testing.T) {
	if got, want := wordsOf(string(cell("\xff\n"+strings.Repeat("é", 1298)))), `\xff\n`+strings.Repeat("é", 298)+"… 2.0 kB more"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if cell("\n") == cell(`\n`) {
		t.Error("a line break looks like its escape")
	}
}
